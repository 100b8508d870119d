#include "input.hpp"
#include "stackshot/unwind/special_frames.hpp"

using namespace stackshot;

// The input is a whole ELF file, and also a .debug_frame and the bytes of the stack.
void fuzz(std::string_view input) {
  const auto elf = ElfFile::from_image(std::string(input));
  if (!elf) return;
  constexpr Address kStack = 0x7000'0000;
  arch::Registers registers(0, kStack);
  registers.set(arch::kFramePointer, kStack + 64);
  const Snapshot snapshot{.registers = registers, .stacks = {{kStack, std::string(input)}}};
  FrameTable table(*elf);
  const Section* entries = elf->section(".debug_frame");
  FrameTable debug_table(*elf, entries != nullptr ? entries->bytes : input);
  Inference inference;
  const SymbolTable symbols({elf.get()});
  for (Address address = 0x200; address < 0x600; address += 7) {
    table.step(address, registers, snapshot);
    debug_table.step(address, registers, snapshot);
    const FrameInModule frame{MachineCode(*elf), address, registers, false, snapshot};
    step_out_of_stub(frame);
    inference.is_entry(frame);
    inference.is_fiber_exit(frame.code, address, AddressRange{address, address + 16});
    if (address % 16 == 0)
      inference.find_caller(frame, [](const arch::Registers& caller) { return caller.pc() % 2 == 0; });
    symbols.find(address);
    plt_target(*elf, address);
  }
}
