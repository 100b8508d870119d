#include "stackshot/arch/code.hpp"

#include <algorithm>

#include "stackshot/arch/syscalls.hpp"

namespace stackshot::arch {
namespace {

using namespace std::string_view_literals;

constexpr Address kWord = 8;
constexpr std::string_view kEndBranch = "\xf3\x0f\x1e\xfa";

unsigned byte_at(std::string_view code, std::size_t at) {
  return value_at<std::uint8_t>(code, at).value_or(0);
}

Address displacement_at(std::string_view code, std::size_t at) {
  return static_cast<Address>(std::int64_t{value_at<std::int32_t>(code, at).value_or(0)});
}

/// The length of a ModRM byte with its SIB byte and displacement: Intel SDM volume 2, 2.1.5.
std::size_t operand_length(std::string_view code) {
  const unsigned mode = byte_at(code, 0) >> 6;
  const bool has_sib = mode != 3 && (byte_at(code, 0) & 7) == 4;
  const bool has_no_base = mode == 0 && (byte_at(code, has_sib ? 1 : 0) & 7) == 5;
  return 1U + (has_sib ? 1U : 0U) + (mode == 1 ? 1U : 0U) + (mode == 2 || has_no_base ? 4U : 0U);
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

void for_each_transfer(std::string_view code, Address start,
                       const std::function<void(const Transfer&)>& visit) {
  for (std::size_t at = 0; (at = code.find_first_of("\xe8\xe9", at)) != std::string_view::npos; ++at) {
    const Address end = start + at + kDirectCallSize;
    visit({end, end + displacement_at(code, at + 1), byte_at(code, at) == 0xe8});
  }
}

// Any four bytes are taken for a distance from the next instruction: Intel SDM volume 2, "RIP-Relative
// Addressing".
std::vector<Address> addresses_in(std::string_view code, Address start) {
  std::vector<Address> addresses;
  for (std::size_t at = 0; at + 4 <= code.size(); ++at)
    addresses.push_back(start + at + 4 + displacement_at(code, at));
  return addresses;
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

// System V psABI for x86-64, "Procedure Linkage Table".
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

std::optional<Address> plt_slot(std::string_view section, Address start, Address address) {
  const Address offset = address - start;
  // Stubs that need no lazy binding are half the size.
  const bool is_short = slice(section, offset - offset % 8, 8).ends_with("\x66\x90"sv);
  const Address stub_at = offset - offset % (is_short ? 8 : 16);
  const std::string_view stub = slice(section, stub_at, 16);
  const std::size_t jump = stub.find("\xff\x25");
  if (jump == std::string_view::npos) return std::nullopt;
  return start + stub_at + jump + 6 + displacement_at(stub, jump + 2);
}

// System V psABI for x86-64, "Relocation Types".
std::optional<RelocationForm> relocation_form(std::uint32_t type) {
  switch (type) {
    case R_X86_64_64:
      return RelocationForm{8, false};
    case R_X86_64_32:
    case R_X86_64_32S:
      return RelocationForm{4, false};
    case R_X86_64_PC64:
      return RelocationForm{8, true};
    case R_X86_64_PC32:
      return RelocationForm{4, true};
    default:
      return std::nullopt;
  }
}

std::optional<long> resumed_call_in(std::string_view code) {
  // mov eax, NUMBER; syscall
  if (!code.starts_with('\xb8') || !slice(code, 5).starts_with("\x0f\x05")) return std::nullopt;
  return value_at<std::int32_t>(code, 1);
}

}  // namespace stackshot::arch
