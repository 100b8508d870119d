#include "stackshot/sampler/call_number.hpp"

#include <algorithm>

#include "stackshot/arch/perf_registers.hpp"
#include "stackshot/arch/syscalls.hpp"
#include "stackshot/support/files.hpp"

namespace stackshot {
namespace {

/// So many bytes that end at a frame's pc.
std::string_view code_before(const RawFrame& frame, Address size) {
  const ElfFile* elf = frame.module->elf.get();
  const Address end = frame.address + (frame.is_call ? 1 : 0);
  return elf != nullptr && elf->is_intact() ? elf->loaded_from(end - size).substr(0, size) : "";
}

/// From glibc 2.41, `read` and the other calls that can be cancelled pass their number to __syscall_cancel,
/// as an argument on the stack: nptl/cancellation.c.
std::optional<long> number_passed_in_glibc(const Snapshot& snapshot, const Walk& walk) {
  constexpr std::size_t kFramesToWrapper = 4;
  for (std::size_t level = 0; level < std::min(kFramesToWrapper, walk.registers.size()); ++level) {
    const RawFrame& frame = walk.stack.frames[level];
    if (base_name(frame.module->path) != "libc.so.6") break;
    const auto argument = value_at<long>(snapshot.from(walk.registers[level].sp()), 0);
    if (level > 0 && argument && arch::pushes_for_call(code_before(frame, arch::kSyscallReach), *argument))
      return argument;
  }
  return std::nullopt;
}

}  // namespace

std::optional<int> call_number(const Snapshot& snapshot, const Walk& walk) {
  const std::optional<int> given =
      snapshot.call ? std::optional(static_cast<int>(snapshot.call->number)) : std::nullopt;
  if (walk.stack.frames.empty() ||
      (given ? !arch::is_resumed_call(*given) : snapshot.care != Snapshot::Care::glimpsed))
    return given;
  const std::string_view code = code_before(walk.stack.frames[0], arch::kNumberedCallSize);
  if (!given && !arch::entered_by_syscall(code, snapshot.registers)) return std::nullopt;
  auto number = arch::resumed_call_in(code);
  if (!number) number = number_passed_in_glibc(snapshot, walk);
  return number ? static_cast<int>(*number) : given;
}

}  // namespace stackshot
