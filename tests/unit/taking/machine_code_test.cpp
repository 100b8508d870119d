#include <elf.h>

#include <random>

#include "harness/catch.hpp"
#include "stackshot/modules/jit/perf_map.hpp"
#include "stackshot/unwind/inference.hpp"

namespace stackshot {
namespace {

using namespace std::string_literals;
using namespace std::string_view_literals;

constexpr Address kCode = 0x1000;
constexpr Address kCallersSp = 0x7000'1000;
constexpr Address kReturnAddress = 0xca11;
constexpr int kRbx = 3;

template <typename Value>
std::string bytes_of(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::unique_ptr<ElfFile> file_with(const std::string& code) {
  const Elf64_Ehdr header{.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                          .e_type = ET_EXEC,
                          .e_machine = EM_X86_64,
                          .e_version = EV_CURRENT,
                          .e_phoff = sizeof header,
                          .e_phentsize = sizeof(Elf64_Phdr),
                          .e_phnum = 1};
  const Elf64_Phdr segment{PT_LOAD,     PF_X,       sizeof header + sizeof segment, kCode, kCode,
                           code.size(), code.size()};
  return ElfFile::from_image(bytes_of(header) + bytes_of(segment) + code);
}

/// A thread between two pieces of a function. Its stack is full of stale return addresses, which would all
/// pass.
struct Stopped {
  Stopped(const std::string& before, const std::string& after, Address frame_size)
      : elf(file_with(before + after)), registers(kCode + before.size(), kCallersSp - frame_size) {
    snapshot.stacks = {{kCallersSp - 0x800, ""}};
    for (int word = 0; word < 0x200; ++word) snapshot.stacks[0].bytes += bytes_of(kReturnAddress + 1);
    put(kCallersSp - 8, kReturnAddress);
  }

  void put(Address address, Address value) {
    snapshot.stacks[0].bytes.replace(address - snapshot.stacks[0].start, 8, bytes_of(value));
  }
  FrameInModule frame() const { return {MachineCode(*elf), registers.pc(), registers, false, snapshot}; }
  std::optional<arch::Registers> caller() const {
    return Inference()
        .find_caller(frame(), [](const arch::Registers& found) { return found.pc() - kReturnAddress < 2; })
        .caller;
  }
  bool finds_caller() const {
    return caller() && caller()->pc() == kReturnAddress && caller()->sp() == kCallersSp;
  }

  std::unique_ptr<ElfFile> elf;
  arch::Registers registers;
  Snapshot snapshot;
};

const std::string kSetUpFrame = "\x55\x48\x89\xe5";  // push rbp; mov rbp, rsp
const std::string kCall = "\xff\xd0";                // call rax
const std::string kLeave = "\xc9\xc3";               // leave; ret

}  // namespace

TEST_CASE("a call is known by the bytes before its return address", "[arch]") {
  CHECK(arch::call_ending_at("\x90\x90\xe8\xf0\xff\xff\xff"sv, 0x1000)->target == 0xff0);
  for (const auto indirect :
       {"\xff\xd0"sv, "\x41\xff\x50\x18"sv, "\xff\x15\x10\0\0\0"sv, "\xff\x94\x24\0\1\0\0"sv}) {
    REQUIRE(arch::call_ending_at(indirect, 0x1000));
    CHECK_FALSE(arch::call_ending_at(indirect, 0x1000)->target);
  }
  CHECK_FALSE(arch::call_ending_at("\x90\x90\x90\x90\x90\xff\xe0"sv, 0x1000));  // jmp rax
  CHECK_FALSE(arch::call_ending_at("", 0x1000));
}

TEST_CASE("a kernel that realigns its stack is left by the register that keeps the old one", "[arch]") {
  // push rbx; mov rbx, rsp; and rsp, -256 | a loop; mov rsp, rbx; pop rbx; ret
  Stopped stopped("\x53\x48\x89\xe3\x48\x81\xe4\0\xff\xff\xff"s, "\xff\xc8\x75\xfc\x48\x89\xdc\x5b\xc3",
                  0x100);
  CHECK_FALSE(stopped.caller());
  stopped.registers.set(kRbx, kCallersSp - 16);
  stopped.put(kCallersSp - 16, 42);
  REQUIRE(stopped.finds_caller());
  CHECK(stopped.caller()->get(kRbx) == 42);
  CHECK_FALSE(stopped.caller()->get(arch::kFramePointer));
}

TEST_CASE("a switch is not taken for a tail call", "[arch]") {
  // sub rsp, 24 | ja default; jmp rax; default: call rax; add rsp, 24; ret
  CHECK(Stopped("\x48\x83\xec\x18", "\x77\x02\xff\xe0" + kCall + "\x48\x83\xc4\x18\xc3", 32).finds_caller());
}

TEST_CASE("the cases of a switch lead out where nothing else does", "[arch]") {
  // jmp rax | jmp rax; a case: pop rbx; pop rbx; ret
  Stopped stopped("\xff\xe0", "\xff\xe0\x5b\x5b\xc3", 24);
  stopped.put(kCallersSp - 24, 42);
  CHECK(stopped.finds_caller());
}

TEST_CASE("a way out does not go on after a call that never returns", "[arch]") {
  // sub rsp, 24 | call fatal; another function: ret; fatal: ud2
  CHECK(Stopped("\x48\x83\xec\x18", "\xe8\1\0\0\0\xc3\x0f\x0b"s, 32).finds_caller());
}

TEST_CASE("a loop that moves the stack pointer gives no caller", "[arch]") {
  // again: sub rsp, 64; cmp rsp, r11 | jne again; add rsp, 512; ret
  CHECK_FALSE(Stopped("\x48\x83\xec\x40\x4c\x39\xdc", "\x75\xf7\x48\x81\xc4\0\2\0\0\xc3"s, 8 + 128).caller());
}

TEST_CASE("a function that moves its return address before it returns is left where it was called",
          "[arch]") {
  // | pop rcx; add rsp, rax; push rcx; ret
  CHECK(Stopped("", "\x59\x48\x01\xc4\x51\xc3", 8).finds_caller());
}

TEST_CASE("a frame pointer is worked out unless the frame's size varies", "[arch]") {
  const auto frame_pointer = [](const std::string& before, const std::string& after, Address size) {
    const Stopped stopped(kSetUpFrame + before, after, size);
    return Inference()
        .recover_registers(stopped.frame(), {kCode, stopped.registers.pc() + after.size()})
        .get(arch::kFramePointer);
  };
  CHECK(frame_pointer("", kCall + kLeave, 16) == kCallersSp - 16);
  // push r12; mov r12, rdi; push rbx; sub rsp, 16
  CHECK(frame_pointer("\x41\x54\x49\x89\xfc\x53\x48\x83\xec\x10", kCall + kLeave, 48) == kCallersSp - 16);
  // sub rsp, 32; jmp rax | a case
  CHECK(frame_pointer("\x48\x83\xec\x20\xff\xe0", kCall + kLeave, 48) == kCallersSp - 16);
  CHECK_FALSE(frame_pointer("\x48\x83\xe4\xe0", kCall + kLeave, 48));      // and rsp, -32
  CHECK_FALSE(frame_pointer("\x74\x03\x48\x29\xc4", kCall + kLeave, 48));  // An alloca on one branch.
  CHECK_FALSE(frame_pointer("", kCall + "\x48\x29\xc4\xeb\xf9", 48));      // One later in a loop.
}

TEST_CASE("any bytes can be read as code", "[arch]") {
  std::mt19937 random(12);
  for (int round = 0; round < 100; ++round) {
    std::string code(300, '\0');
    for (char& byte : code) byte = static_cast<char>(random());
    const auto caller = Stopped(code.substr(0, 100), code.substr(100), 64).caller();
    CHECK((!caller || caller->sp() >= kCallersSp - 64));
  }
}

TEST_CASE("a JIT may patch addresses in code and nothing else", "[arch]") {
  const std::string code =
      "\x48\xb8"
      "AAAAAAAA"
      "\xe8"
      "BBBB"
      "\xb9"
      "CCCC" +
      std::string(16, '\x90');
  for (std::size_t at = 0; at < 20; ++at) {
    std::string patched = code;
    patched[at] ^= 1;
    CHECK(arch::is_same_but_for_addresses(code, patched) == (code[at] == 'A' || code[at] == 'B'));
  }
}

TEST_CASE("a perf map's line is a start and a size in hex and a name", "[arch]") {
  const auto line = parse_perf_map_line("0x00007f10 0x20 int Main.run(int, long)\r");
  REQUIRE(line);
  CHECK(line->range == AddressRange{0x7f10, 0x7f30});
  CHECK(line->name == "int Main.run(int, long)");
  for (const char* bad : {"", "7f10 20", "7f10 0 empty", "start 20 name", "ffffffffffffffff 20 wraps"})
    CHECK_FALSE(parse_perf_map_line(bad));
}

}  // namespace stackshot
