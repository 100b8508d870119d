#pragma once

// A thread that is stopped, by ptrace or for a core: its registers, and the system call that it was in.

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

#include "stackshot/arch/registers.hpp"

namespace stackshot::arch {

/// Gives all the bytes that are asked for, or none.
using ReadMemory = std::function<std::string(Address address, std::size_t size)>;

/// No descriptor, id or address.
inline constexpr std::uint64_t kUnknownArgument = UINT64_MAX;

/// The system call that a stopped thread is on its way out of.
struct EndingCall {
  Syscall call;  // Its first argument may be kUnknownArgument.
  long result = 0;
  Address pc = 0;                   // After the call, even where the kernel has gone back to make it again.
  bool may_follow_handler = false;  // A real signal may have ended it, which the registers do not show.
};

std::optional<EndingCall> ending_call(const KernelRegisters& registers, const ReadMemory& memory);

/// The part of an NT_PRFPREG that has the vector registers, 16 bytes each.
std::string_view vector_registers_in(std::string_view floating_point);

/// A thread that we hold with ptrace.
struct Tracee {
  pid_t tid = 0;
  ReadMemory memory;
  // What procfs says of it.
  std::function<std::optional<Syscall>()> call;
  std::function<std::string(int descriptor)> descriptor;
  std::function<long()> room_for_descriptors;
  std::function<bool()> has_handler_to_run;
};

/// Nothing unless it runs 64-bit code.
std::optional<KernelRegisters> read_registers(pid_t tid);
std::string read_vector_registers(pid_t tid);
void write_registers(pid_t tid, KernelRegisters registers);

/// Finds an argument that the call's result has overwritten, where there is proof.
void recover_argument(const Tracee& tracee, const KernelRegisters& registers, EndingCall& ending);

/// Has a call that failed with EINTR made again, unless a real signal has a handler to run.
void restart_call(const Tracee& tracee, KernelRegisters registers, const EndingCall& ending);

}  // namespace stackshot::arch
