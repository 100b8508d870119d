// The kernel settles a call's fate before a stop, and then forgets the call (do_signal, in
// arch/arm64/kernel/signal.c). One that it will make again has its first argument back in x0, and the pc on
// the svc. Any other has its result in x0. So the code at the pc tells the call, and we restart it ourselves.

#include "stackshot/arch/stop.hpp"

#include <sys/syscall.h>

#include <cerrno>
#include <cstddef>
#include <utility>

#include "../linux/register_sets.hpp"
#include "encoding.hpp"
#include "resume.hpp"
#include "stackshot/arch/instruction.hpp"
#include "stackshot/arch/syscalls.hpp"

namespace stackshot::arch {
namespace {

/// A signal frame takes 4.6 KiB, and up to 9 KiB more for scalable vectors.
constexpr Address kLargestSignalFrame = 16 << 10;

/// sigreturn brings back the registers after a call that a real signal has broken, and they look just like
/// those after one that we broke. But its frame is still there, below the stack pointer.
bool may_come_from_handler(const Tracee& tracee, const user_regs_struct& raw) {
  std::string below;
  for (Address end = raw.sp; raw.sp - end < kLargestSignalFrame;) {
    const Address start = end - 1 - (end - 1) % kPageSize;
    const std::string page = tracee.memory(start, end - start);
    if (page.empty()) break;
    below.insert(0, page);
    end = start;
  }
  return below.find(reinterpret_cast<const char*>(&raw), 0, offsetof(user_regs_struct, pstate)) !=
         std::string::npos;
}

bool is_epoll_wait(long number) { return number == SYS_epoll_pwait || number == SYS_epoll_pwait2; }

constexpr std::string_view kEpollName = "anon_inode:[eventpoll]";

/// Unknown where there are several, or too many descriptors to look at during a pause.
std::uint64_t only_epoll_descriptor(const Tracee& tracee) {
  constexpr long kMostDescriptors = 1024;
  const long room = tracee.room_for_descriptors();
  std::uint64_t found = kUnknownArgument;
  for (int descriptor = 0; descriptor < room && room <= kMostDescriptors; ++descriptor) {
    if (tracee.descriptor(descriptor) != kEpollName) continue;
    if (std::exchange(found, descriptor) != kUnknownArgument) return kUnknownArgument;
  }
  return found;
}

/// Most of the C library's wrappers copy the argument to x0 just before the svc, from a register that keeps
/// it. That holds if no branch leads in between.
std::optional<std::uint64_t> argument_kept_by_code(const Tracee& tracee, const user_regs_struct& raw) {
  constexpr Address kReach = 1024, kMostSteps = 12 * kInstructionSize;
  const Address start = raw.pc - kReach;
  const std::string code = tracee.memory(start, 2 * kReach);
  RegisterSet changed = bit_of(0);
  Address at = kReach - kInstructionSize;
  for (;;) {
    at -= kInstructionSize;
    const auto instruction = decode(slice(code, at), start + at);
    if (!instruction || instruction->flow != Flow::next || kReach - at > kMostSteps) return std::nullopt;
    RegisterSet written = instruction->spoiled;
    for (const Move& move : instruction->moves())
      written |= move.kind == Move::Kind::store ? 0 : bit_of(move.subject);
    if ((written & bit_of(0)) != 0) break;
    changed |= written;
  }
  for (Address other = 0; other < code.size(); other += kInstructionSize) {
    const auto target = decode(slice(code, other), start + other).value_or(Instruction()).target;
    if (target && *target > start + at && *target <= raw.pc) return std::nullopt;
  }
  const Encoding copy = Encoding::at(code, at);
  const bool is_move = copy.is(0x2a00'03e0, 0x7fe0'ffff),
             extends = copy.is(0x9340'7c00, 0xffff'fc1f);  // sxtw
  const int source = is_move ? copy.m() : copy.n();
  if (!(is_move || extends) || source == kStackPointer || (changed & bit_of(source)) != 0)
    return std::nullopt;
  return is_move && copy.bit(31) ? raw.regs[source] : static_cast<std::uint32_t>(raw.regs[source]);
}

/// An older kernel still has the argument, and procfs shows it for a thread that has a call's number. Should
/// we die before the number is gone again, the kernel finds a result that asks for no restart, and drops it.
std::optional<std::uint64_t> argument_kept_by_kernel(const Tracee& tracee, const user_regs_struct& raw) {
  int number = static_cast<int>(raw.regs[kSyscallNumber]), none = -1;
  if (!transfer_registers(PTRACE_SETREGSET, tracee.tid, NT_ARM_SYSTEM_CALL, number)) return std::nullopt;
  const std::optional<Syscall> call = tracee.call();
  transfer_registers(PTRACE_SETREGSET, tracee.tid, NT_ARM_SYSTEM_CALL, none);
  // Newer kernels, Debian's 6.1 too, copy the result over the argument when they are given a number.
  return call && call->arguments[0] != raw.regs[0] ? std::optional(call->arguments[0]) : std::nullopt;
}

/// A handler on an alternate stack leaves no frame that we can find, and any value for a first argument. So
/// that must also be something on which the call can fail with EINTR.
bool suits_call(const Tracee& tracee, const Syscall& call) {
  const std::uint64_t first = call.arguments[0];
  if (call.number == SYS_rt_sigtimedwait || call.number == SYS_io_getevents || call.number == SYS_getrandom)
    return !tracee.memory(first, 1).empty();
  if (first > INT32_MAX) return false;
  if (call.number == SYS_semop || call.number == SYS_semtimedop) return true;
  const std::string name = tracee.descriptor(static_cast<int>(first));
  if (is_epoll_wait(call.number)) return name == kEpollName;
  // These two may have their socket second.
  if (call.number == SYS_splice || call.number == SYS_sendfile) return !name.empty();
  if (call.number == SYS_fallocate) return name.starts_with('/');
  return name.starts_with("socket:") || name.starts_with("anon_inode:");
}

/// epoll_pwait's own mask is still in force, so a signal could run its handler before the call is made again,
/// and not end it. From Linux 5.1 ptrace reads the mask that is to come back, and writing that ends the
/// other.
void end_temporary_mask(pid_t tid) {
  std::uint64_t mask = 0;
  if (::ptrace(PTRACE_GETSIGMASK, tid, sizeof mask, &mask) == 0)
    ::ptrace(PTRACE_SETSIGMASK, tid, sizeof mask, &mask);
}

}  // namespace

std::optional<EndingCall> ending_call(const KernelRegisters& registers, const ReadMemory& memory) {
  const user_regs_struct& raw = registers.raw;
  const std::string code = memory(raw.pc - kInstructionSize, 2 * kInstructionSize);
  Syscall call{static_cast<int>(raw.regs[kSyscallNumber]),
               {raw.regs[0], raw.regs[1], raw.regs[2], raw.regs[3], raw.regs[4], raw.regs[5]}};
  // sigreturn never comes back, so a thread before it has yet to make it.
  if (Encoding::at(code, kInstructionSize).is(kSupervisorCall) && call.number != SYS_rt_sigreturn)
    return EndingCall{call, kRestartUnlessHandled, raw.pc + kInstructionSize};
  if (!Encoding::at(code, 0).is(kSupervisorCall)) return std::nullopt;
  call.arguments[0] = kUnknownArgument;
  return EndingCall{call, static_cast<long>(raw.regs[0]), raw.pc};
}

std::string_view vector_registers_in(std::string_view floating_point) {
  return slice(floating_point, 0, sizeof(user_fpsimd_struct::vregs));
}

std::optional<KernelRegisters> read_registers(pid_t tid) {
  KernelRegisters registers;
  if (!transfer_registers(PTRACE_GETREGSET, tid, NT_PRSTATUS, registers.raw)) return std::nullopt;
  transfer_registers(PTRACE_GETREGSET, tid, NT_ARM_TLS, registers.thread_register);
  return registers;
}

std::string read_vector_registers(pid_t tid) {
  std::array<char, sizeof(user_fpsimd_struct)> bytes{};
  if (!transfer_registers(PTRACE_GETREGSET, tid, NT_PRFPREG, bytes)) return {};
  return std::string(vector_registers_in({bytes.data(), bytes.size()}));
}

void recover_argument(const Tracee& tracee, const KernelRegisters& registers, EndingCall& ending) {
  const user_regs_struct& raw = registers.raw;
  if (ending.pc != raw.pc || (ending.result != -EINTR && is_broken_wait(ending.result))) return;
  ending.may_follow_handler = may_come_from_handler(tracee, raw);
  std::uint64_t& first = ending.call.arguments[0];
  first = argument_kept_by_code(tracee, raw).value_or(kUnknownArgument);
  if (first != kUnknownArgument || ending.may_follow_handler) return;
  first = argument_kept_by_kernel(tracee, raw).value_or(kUnknownArgument);
  if (ending.result != -EINTR) return;
  if (first == kUnknownArgument && is_epoll_wait(ending.call.number)) first = only_epoll_descriptor(tracee);
  if (!suits_call(tracee, ending.call)) first = kUnknownArgument;
}

void resume_at_call(const Tracee& tracee, const KernelRegisters& registers) {
  if (tracee.has_handler_to_run()) return;
  end_temporary_mask(tracee.tid);
  write_registers(tracee.tid, registers);
}

void restart_call(const Tracee& tracee, KernelRegisters registers, const EndingCall& ending) {
  registers.raw.regs[0] = ending.call.arguments[0];
  registers.raw.pc = ending.pc - kInstructionSize;
  resume_at_call(tracee, registers);
}

}  // namespace stackshot::arch
