#include "input.hpp"
#include "stackshot/modules/symbol_table.hpp"
#include "stackshot/unwind/inference.hpp"

using namespace stackshot;

// The input is a whole ELF file, and also the bytes of the stack.
void fuzz(std::string_view input) {
  const auto elf = ElfFile::from_image(std::string(input));
  if (!elf) return;
  constexpr Address kStack = 0x7000'0000;
  arch::Registers registers(0, kStack);
  registers.set(arch::kFramePointer, kStack + 64);
  const Snapshot snapshot{.registers = registers, .stacks = {{kStack, std::string(input)}}};
  FrameTable table(*elf);
  const SymbolTable symbols({elf.get()});
  for (Address address = 0x200; address < 0x600; address += 7) {
    table.step(address, registers, snapshot);
    const FrameInModule frame{*elf, table, 0, address, registers, false};
    step_out_of_stub(frame, snapshot);
    step_by_prologue(frame, snapshot);
    step_without_entry(frame, snapshot);
    symbols.find(address);
    plt_target(*elf, address);
  }
}
