#include <elf.h>

#include <random>

#include "harness/catch.hpp"
#include "harness/paths.hpp"
#include "stackshot/arch/frame_rules.hpp"
#include "stackshot/modules/jit/perf_map.hpp"
#include "stackshot/modules/module_finder.hpp"
#include "stackshot/unwind/inference.hpp"

namespace stackshot {
namespace {

using namespace std::string_literals;
using namespace std::string_view_literals;

constexpr Address kCode = 0x1000;
constexpr Address kCallersSp = 0x7000'1000;
constexpr Address kReturnAddress = 0xca11;

template <typename Value>
std::string bytes_of(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::unique_ptr<ElfFile> file_with(const std::string& code) {
  const Elf64_Ehdr header{.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                          .e_type = ET_EXEC,
                          .e_machine = arch::kElfMachine,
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

/// A core that holds the word "code" at one address.
class DumpedCode final : public ProcessView {
 public:
  DumpedCode(Address page_size, Address code) : page_size_(page_size), code_(code) {}

  pid_t pid() const override { return 1; }
  pid_t own_id_of(pid_t tid) const override { return tid; }
  uid_t owner() const override { return 0; }
  ReadingDoor door() const override { return ReadingDoor(own_rights()); }
  std::vector<pid_t> threads() const override { return {}; }
  std::vector<Mapping> mappings() const override { return {}; }
  std::string program_path() const override { return {}; }
  std::string auxiliary_vector() const override {
    return bytes_of(std::array<Address, 2>{AT_PAGESZ, page_size_});
  }
  Address initial_sp() const override { return 0; }
  std::optional<WallTime> dumped() const override { return WallTime(); }
  std::size_t read_some(Address address, std::span<char> buffer) const override {
    return slice("code", address - code_).copy(buffer.data(), buffer.size());
  }
  std::vector<Descriptor> files_behind(const Mapping& /*mapping*/) const override { return {}; }

 private:
  Address page_size_;
  Address code_;
};

#ifdef __aarch64__
std::string assembled(std::initializer_list<std::uint32_t> words) {
  return {reinterpret_cast<const char*>(words.begin()), words.size() * sizeof(std::uint32_t)};
}

constexpr std::uint32_t kSaveLink = 0xa9bf7bf3;     // stp x19, x30, [sp, -16]!
constexpr std::uint32_t kRestoreLink = 0xa8c17bf3;  // ldp x19, x30, [sp], 16
constexpr std::uint32_t kCall = 0xd63f0000;         // blr x0
constexpr std::uint32_t kSwitch = 0xd61f0000;       // br x0
constexpr std::uint32_t kReturn = 0xd65f03c0;

/// With the return address of an earlier call in the link register.
Stopped after_call(const std::string& before, const std::string& after, Address frame_size) {
  Stopped stopped(before, after, frame_size);
  stopped.registers.set(arch::kReturnRegister, kReturnAddress + 1);
  return stopped;
}

}  // namespace

TEST_CASE("a call is known by the bytes before its return address", "[arch]") {
  CHECK(arch::call_ending_at(assembled({0x97fffffd}), 0x1000)->target == 0xff0);
  for (const std::uint32_t indirect : {kCall, 0xd73f0822U /* blraa x1, x2 */})
    CHECK_FALSE(arch::call_ending_at(assembled({indirect}), 0x1000).value().target);
  CHECK_FALSE(arch::call_ending_at(assembled({kSwitch}), 0x1000));
  CHECK_FALSE(arch::call_ending_at(assembled({kCall}), 0x1001));
  CHECK_FALSE(arch::call_ending_at("", 0x1000));
}

TEST_CASE("a leaf is left by its link register", "[arch]") {
  // sub sp, sp, 32 | add sp, sp, 32; ret
  Stopped stopped(assembled({0xd10083ff}), assembled({0x910083ff, kReturn}), 32);
  CHECK_FALSE(stopped.caller());
  stopped.registers.set(arch::kReturnRegister, kReturnAddress);
  CHECK(stopped.finds_caller());
}

TEST_CASE("a signed return address is stripped", "[arch]") {
  // paciasp | autiasp
  Stopped stopped =
      after_call(assembled({0xd503233f, kSaveLink}), assembled({kRestoreLink, 0xd50323bf, kReturn}), 16);
  stopped.put(kCallersSp - 8, kReturnAddress | Address{0x5a} << 48);
  stopped.put(kCallersSp - 16, 42);
  REQUIRE(stopped.finds_caller());
  CHECK(stopped.caller()->get(19) == 42);
}

TEST_CASE("a switch is not taken for a tail call", "[arch]") {
  CHECK(after_call(assembled({kSaveLink, kCall}), assembled({kSwitch, kRestoreLink, kReturn}), 16)
            .finds_caller());
}

TEST_CASE("a block after a return is not taken for a function", "[arch]") {
  // A block that never ends, and that only a switch leads to.
  const Stopped stopped =
      after_call(assembled({kSaveLink, kCall, kSwitch, kRestoreLink, kReturn}), assembled({0x14000000}), 16);
  CHECK_FALSE(stopped.caller());
}

TEST_CASE("a frame too large for a constant in one instruction is crossed", "[arch]") {
  // | mov x12, 0x410; add sp, sp, x12
  CHECK(after_call("", assembled({0xd280820c, 0x8b2c63ff, kRestoreLink, kReturn}), 0x420).finds_caller());
  // | addvl sp, sp, 2
  CHECK_FALSE(after_call("", assembled({0x043f505f, kRestoreLink, kReturn}), 0x50).caller());
}

TEST_CASE("each class of instruction spoils the registers that it writes", "[arch]") {
  using arch::bit_of;
  const auto [word, spoiled] = GENERATE(table<std::uint32_t, arch::RegisterSet>({
      {0x9b027c33, bit_of(19)},               // mul x19, x1, x2
      {0xeb02003f, 0},                        // cmp x1, x2
      {0xfa420024, 0},                        // ccmp x1, x2, 4, eq
      {0x927cec1f, bit_of(31)},               // and sp, x0, -16
      {0x29405033, bit_of(19) | bit_of(20)},  // ldp w19, w20, [x1]
      {0xf8626833, bit_of(19)},               // ldr x19, [x1, x2]
      {0xf9800033, 0},                        // prfm pstl2strm, [x1]
      {0xf8e20033, bit_of(19)},               // ldaddal x2, x19, [x1]
      {0xc813fc22, bit_of(19)},               // stlxr w19, x2, [x1]
      {0x9e660013, bit_of(19)},               // fmov x19, d0
      {0x9e670013, 0},                        // fmov d19, x0
      {0x4e183c13, bit_of(19)},               // mov x19, v0.d[1]
      {0x4e62cc33, 0},                        // fmla v19.2d, v1.2d, v2.2d
      {0x04f0e3f3, bit_of(19)},               // incd x19
      {0x65e20033, 0},                        // fmla z19.d, p0/m, z1.d, z2.d
      {0xd53bd053, bit_of(19)},               // mrs x19, tpidr_el0
  }));
  CAPTURE(word);
  CHECK(arch::decode(assembled({word}), 0).value().spoiled == spoiled);
}

TEST_CASE("a JIT may patch addresses in code and nothing else", "[arch]") {
  const std::string code = assembled({0x94000001, 0xd2800021, 0x91000421});  // bl; mov x1, 1; add x1, x1, 1
  CHECK(arch::is_same_but_for_addresses(code, assembled({0x94000777, 0xd2800fe1, 0x91000421})));
  CHECK_FALSE(arch::is_same_but_for_addresses(code, assembled({0x14000001, 0xd2800021, 0x91000421})));
  CHECK_FALSE(arch::is_same_but_for_addresses(code, assembled({0x94000001, 0xd2800021, 0x91000821})));
}

TEST_CASE("only instructions for signing are dropped from unwind rules", "[arch]") {
  // advance; sign; the frame's size is 0x2d; x29 is at 0x2d; sign
  CHECK(arch::portable_frame_rules("\x41\x2d\x0e\x2d\x9d\x2d\x2d") == "\x41\0\x0e\x2d\x9d\x2d\0"s);
  CHECK(arch::portable_frame_rules("\x41\x0e\x2d").empty());
}
#else
constexpr int kRbx = 3;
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

#endif

TEST_CASE("any bytes can be read as code", "[arch]") {
  std::mt19937 random(12);
  for (int round = 0; round < 100; ++round) {
    std::string code(300, '\0');
    for (char& byte : code) byte = static_cast<char>(random());
    const auto caller = Stopped(code.substr(0, 100), code.substr(100), 64).caller();
    CHECK((!caller || caller->sp() >= kCallersSp - 64));
  }
}

TEST_CASE("a module is placed by its process's size of page", "[arch]") {
  // As lld links: the code starts in the middle of the file's first large page.
  constexpr Address kBias = 0x7f00'0000, kOffset = 0x3400;
  const Address page = GENERATE(arch::kPageSize, arch::kLargestPageSize);
  const Address address = arch::kLargestPageSize + kOffset;
  std::string image(file_with("")->bytes());
  image.replace(sizeof(Elf64_Ehdr), sizeof(Elf64_Phdr),
                bytes_of(Elf64_Phdr{PT_LOAD, PF_X, kOffset, address, address, 4, 4}));
  image.resize(kOffset);
  const test::Scratch scratch;
  const std::string path = scratch.write("library.so", image + "code");

  const Address start = kBias + address - address % page;
  const Mapping mapping{{start, start + page},
                        true,
                        kOffset - kOffset % page,
                        0,
                        ElfFile::open(open_named(path, false).file)->status().st_ino,
                        path};
  const PlacedModule placed = ModuleFinder().find(DumpedCode(page, kBias + address), mapping, {mapping});
  CHECK(placed.module->elf != nullptr);
  CHECK(placed.bias == kBias);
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
