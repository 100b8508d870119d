#pragma once

// The arch module holds all that is specific to x86-64.

#include <elf.h>
#include <sys/user.h>

#include <array>
#include <optional>

#include "stackshot/support/bytes.hpp"

namespace stackshot::arch {

inline constexpr int kElfMachine = EM_X86_64;
inline constexpr Address kPageSize = 4096;
/// A leaf function may keep saved registers this far below the stack pointer.
inline constexpr Address kRedZone = 128;

// Registers go by their DWARF numbers, which libunwind shares.
inline constexpr int kFramePointer = 6;
inline constexpr int kStackPointer = 7;
inline constexpr int kProgramCounter = 16;
inline constexpr int kRegisterCount = 17;
/// Those that a call leaves as they were.
inline constexpr std::array kPreservedRegisters = {3, kFramePointer, 12, 13, 14, 15};

/// The registers of one frame, as far as they are known.
class Registers {
 public:
  Registers() = default;
  Registers(Address pc, Address sp) {
    set(kProgramCounter, pc);
    set(kStackPointer, sp);
  }

  std::optional<Address> get(int number) const {
    if (number < 0 || number >= kRegisterCount || (known_ >> number & 1) == 0) return std::nullopt;
    return values_[static_cast<std::size_t>(number)];
  }
  void set(int number, std::optional<Address> value) {
    values_[static_cast<std::size_t>(number)] = value.value_or(0);
    known_ = value ? known_ | 1U << number : known_ & ~(1U << number);
  }
  Address pc() const { return get(kProgramCounter).value_or(0); }
  Address sp() const { return get(kStackPointer).value_or(0); }

 private:
  std::array<Address, kRegisterCount> values_{};
  std::uint32_t known_ = 0;
};

struct Syscall {
  long number = 0;
  std::array<std::uint64_t, 6> arguments{};

  bool operator==(const Syscall&) const = default;
};

/// What is known of a thread inside a system call without stopping it.
Registers registers_in_syscall(const Syscall& call, Address pc, Address sp);

/// A stopped thread's registers, in the layout of ptrace's NT_PRSTATUS.
struct KernelRegisters {
  user_regs_struct raw{};

  Registers all() const;
  Address thread_pointer() const;
  /// The thread entered the kernel through a fault, or was interrupted inside a repeated string instruction.
  bool is_retrying_instruction() const;
  /// The system call that the thread is on its way out of.
  std::optional<Syscall> syscall() const;
  long syscall_result() const;
  void set_syscall_result(long result);
};

}  // namespace stackshot::arch
