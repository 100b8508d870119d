#include "stackshot/arch/code.hpp"

#include <algorithm>

namespace stackshot::arch {
namespace {

using namespace std::string_view_literals;

constexpr Address kWord = 8;
constexpr std::string_view kEndBranch = "\xf3\x0f\x1e\xfa";
constexpr std::string_view kSetFramePointer = "\x48\x89\xe5";  // mov rbp, rsp
constexpr std::string_view kPushFramePointer = "\x55";

unsigned byte_at(std::string_view code, std::size_t at) {
  return value_at<std::uint8_t>(code, at).value_or(0);
}

Address displacement_at(std::string_view code, std::size_t at) {
  return static_cast<Address>(std::int64_t{value_at<std::int32_t>(code, at).value_or(0)});
}

bool is_in(unsigned byte, std::string_view set) {
  return set.find(static_cast<char>(byte)) != std::string_view::npos;
}

/// The length of a ModRM byte with its SIB byte and displacement.
std::size_t operand_length(std::string_view code) {
  const unsigned mode = byte_at(code, 0) >> 6;
  const bool has_sib = mode != 3 && (byte_at(code, 0) & 7) == 4;
  const bool has_no_base = mode == 0 && (byte_at(code, has_sib ? 1 : 0) & 7) == 5;
  return 1U + (has_sib ? 1U : 0U) + (mode == 1 ? 1U : 0U) + (mode == 2 || has_no_base ? 4U : 0U);
}

/// The length from the opcode on, for vector instructions, conditional moves and the like, else 0.
std::size_t two_byte_instruction_length(std::string_view code) {
  const unsigned opcode = byte_at(code, 0);
  const auto is_from = [&](unsigned first, unsigned last) { return opcode >= first && opcode <= last; };
  const std::size_t length = 1 + operand_length(slice(code, 1));
  if (is_from(0x70, 0x73) || is_in(opcode, "\xc2\xc4\xc5\xc6")) return length + 1;
  const bool is_plain = is_from(0x10, 0x1f) || is_from(0x28, 0x2f) || is_from(0x40, 0x76) ||
                        is_from(0x90, 0x9f) || is_from(0xd0, 0xfe) ||
                        is_in(opcode, "\x7e\x7f\xaf\xb6\xb7\xbe\xbf");
  return is_plain ? length : 0;
}

/// The length of a move or sum of the kinds that compilers schedule among a prologue's pushes, else 0.
std::size_t plain_instruction_length(std::string_view code) {
  std::size_t at = 0;
  bool narrow = false;
  for (; is_in(byte_at(code, at), "\x64\x66\xf2\xf3"); ++at) narrow |= byte_at(code, at) == 0x66;
  const bool has_rex = (byte_at(code, at) & 0xf0) == 0x40;
  const bool wide = has_rex && (byte_at(code, at) & 8) != 0;
  at += has_rex ? 1 : 0;
  const unsigned opcode = byte_at(code, at++);
  const std::size_t immediate = narrow ? 2 : 4;
  if ((opcode & 0xf8) == 0xb8) return at + (wide ? 8 : immediate);
  if (opcode == 0x0f || opcode == 0xc5) {
    at += opcode == 0xc5 ? 1 : 0;  // The short AVX prefix has a second byte.
    const std::size_t rest = two_byte_instruction_length(slice(code, at));
    return rest == 0 ? 0 : at + rest;
  }
  const std::size_t with_operand = at + operand_length(slice(code, at));
  if ((opcode < 0x40 && (opcode & 7) < 4) || is_in(opcode, "\x63\x84\x85\x88\x89\x8a\x8b\x8d"))
    return with_operand;
  if (is_in(opcode, "\x6b\x80\x83\xc1\xc6")) return with_operand + 1;
  return is_in(opcode, "\x69\x81\xc7") ? with_operand + immediate : 0;
}

struct Instruction {
  std::size_t length = 0;  // 0 for one that ends the prologue.
  Address pushed = 0;
};

Instruction decode_in_prologue(std::string_view code) {
  if ((byte_at(code, 0) & 0xf8) == 0x50) return {1, kWord};
  if (byte_at(code, 0) == 0x41 && (byte_at(code, 1) & 0xf8) == 0x50) return {2, kWord};
  if (code.starts_with("\x48\x83\xec")) return {4, byte_at(code, 3)};          // sub rsp, imm8
  if (code.starts_with("\x48\x81\xec")) return {7, displacement_at(code, 3)};  // sub rsp, imm32
  if (code.starts_with("\x48\x83\xc4\x80")) return {4, 128};                   // add rsp, -128
  return {plain_instruction_length(code), 0};
}

/// Looks at every byte, not only where instructions start, so it can only err towards yes.
bool may_move_sp_at_run_time(std::string_view code) {
  for (std::size_t at = 0; at + 2 < code.size(); ++at) {
    const std::string_view here = code.substr(at);
    const bool from_register = (byte_at(here, 0) & 0xfb) == 0x48 && is_in(byte_at(here, 1), "\x29\x89") &&
                               (byte_at(here, 2) & 0xc7) == 0xc4;  // sub rsp, reg or mov rsp, reg
    const bool aligns = here.starts_with("\x48\x83\xe4") || here.starts_with("\x48\x81\xe4");
    const bool probes_in_loop = here.starts_with("\x4c\x39\xdc");  // cmp rsp, r11
    const bool leaves_frame = here.starts_with("\x48\x89\xec");    // mov rsp, rbp
    if ((from_register && !leaves_frame) || aligns || probes_in_loop) return true;
  }
  return false;
}

}  // namespace

std::optional<Call> call_ending_at(std::string_view code, Address end) {
  if (code.size() >= 5 && byte_at(code, code.size() - 5) == 0xe8) {
    return Call{end + displacement_at(code, code.size() - 4)};
  }
  for (std::size_t length = 2; length <= std::min<std::size_t>(kLongestCall, code.size()); ++length) {
    const std::string_view call = code.substr(code.size() - length);
    if (byte_at(call, 0) == 0xff && (byte_at(call, 1) & 0x38) == 0x10 &&
        1 + operand_length(call.substr(1)) == length) {
      return Call{};
    }
  }
  return std::nullopt;
}

FrameLink link_above(Address sp, Address pushed) { return {sp + pushed, sp + pushed + kWord, std::nullopt}; }

FrameLink link_at_frame_pointer(Address frame_pointer) {
  return {frame_pointer + kWord, frame_pointer + 2 * kWord, frame_pointer};
}

std::optional<Address> frame_pointer_offset(std::string_view function) {
  if (may_move_sp_at_run_time(function)) return std::nullopt;
  std::optional<Address> offset;
  for (Instruction instruction;
       (instruction = decode_in_prologue(function)).length != 0 && !function.empty();) {
    if (offset) *offset += instruction.pushed;
    if (!offset && function.starts_with(kSetFramePointer)) offset = 0;
    function = slice(function, instruction.length);
  }
  return offset;
}

bool sets_frame_pointer(std::string_view function) {
  if (function.starts_with(kEndBranch)) function.remove_prefix(kEndBranch.size());
  return function.starts_with(kPushFramePointer) && function.substr(1).starts_with(kSetFramePointer);
}

std::optional<CloneSide> side_of_clone(std::string_view code, const Registers& registers) {
  constexpr int kResult = 0;  // rax
  for (Address at = 0; at <= kCloneReach; ++at) {
    // syscall; test rax, rax; jl error; jz child; ret
    const std::string_view here = slice(code, at);
    if (!here.starts_with("\x0f\x05\x48\x85\xc0\x7c") || !slice(here, 7).starts_with("\x74\x01\xc3"))
      continue;
    return at != kCloneReach && registers.get(kResult) == 0 ? CloneSide::child : CloneSide::parent;
  }
  return std::nullopt;
}

bool is_coroutine_exit(std::string_view code) {
  return code.starts_with("\x48\x89\xdc\x48\x8b\x3c\x24");  // mov rsp, rbx; mov rdi, [rsp]
}

std::optional<Address> find_jump_to_handler(std::string_view code) {
  // mov rsp, rcx; then ret, or with a shadow stack pop rcx; jmp rcx. The search is for the rarest byte.
  for (std::size_t at = 1; (at = code.find('\xcc', at + 1)) != std::string_view::npos;) {
    const std::string_view rest = code.substr(at - 2);
    if (rest.starts_with("\x48\x89\xcc\xc3") || rest.starts_with("\x48\x89\xcc\x59\xff\xe1")) return at - 2;
  }
  return std::nullopt;
}

bool is_between_contexts(std::string_view code) {
  constexpr auto kLoadStackPointer = "\x48\x8b\xa2\xa0\0\0\0"sv;  // mov rsp, [rdx+0xa0]
  constexpr auto kPushPc = "\x48\x8b\x8a\xa8\0\0\0\x51"sv;        // mov rcx, [rdx+0xa8]; push rcx
  const std::size_t load = code.rfind(kLoadStackPointer);
  return load != std::string_view::npos && code.find(kPushPc, load) == std::string_view::npos;
}

bool may_return(std::string_view code) { return code.find('\xc3') != std::string_view::npos; }

std::optional<Address> pushed_in_plt(std::string_view section, Address offset) {
  // Every linker's stubs are made of these few instructions, and start on a 16-byte boundary. The lazy
  // binder's stub comes first, and is entered with the symbol's index pushed, unless mold pushes it there.
  const auto is_push_of_link_map = [&](Address at) { return slice(section, at).starts_with("\xff\x35"); };
  const bool in_mold_header = offset < 32 && section.starts_with("\xf3\x0f\x1e\xfa\x41\x53");
  Address at = in_mold_header ? 0 : offset - offset % 16;
  Address pushed = is_push_of_link_map(at) ? kWord : 0;
  while (at < offset) {
    const std::string_view code = slice(section, at);
    const bool pushes = is_push_of_link_map(at) || byte_at(code, 0) == 0x68 || code.starts_with("\x41\x53");
    pushed += pushes ? kWord : 0;
    if (code.starts_with(kEndBranch)) {
      at += kEndBranch.size();
    } else if (is_push_of_link_map(at) || code.starts_with("\xff\x25") || code.starts_with("\x41\xbb")) {
      at += 6;
    } else if (code.starts_with("\x41\x53") || code.starts_with("\x66\x90")) {
      at += 2;
    } else if (byte_at(code, 0) == 0x68) {
      at += 5;
    } else {
      return std::nullopt;
    }
  }
  return at == offset ? std::optional(pushed) : std::nullopt;
}

std::optional<Address> plt_slot(std::string_view section, Address offset) {
  // Stubs that need no lazy binding are half the size.
  const bool is_short = slice(section, offset - offset % 8, 8).ends_with("\x66\x90"sv);
  const Address start = offset - offset % (is_short ? 8 : 16);
  const std::string_view stub = slice(section, start, 16);
  const std::size_t jump = stub.find("\xff\x25");
  if (jump == std::string_view::npos) return std::nullopt;
  return start + jump + 6 + displacement_at(stub, jump + 2);
}

}  // namespace stackshot::arch
