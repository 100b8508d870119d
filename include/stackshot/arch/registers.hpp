#pragma once

// The arch module holds all that is specific to a processor. Its headers say it in terms that suit any, and
// CMake compiles the folder of one.

#include <sys/user.h>

#include <array>
#include <optional>

#ifdef __aarch64__
#include "stackshot/arch/aarch64/machine.hpp"
#else
#include "stackshot/arch/x86_64/machine.hpp"
#endif

namespace stackshot::arch {

using RegisterSet = std::uint64_t;
constexpr RegisterSet bit_of(int number) { return RegisterSet{1} << number; }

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
    known_ = value ? known_ | bit_of(number) : known_ & ~bit_of(number);
  }
  Address pc() const { return get(kProgramCounter).value_or(0); }
  Address sp() const { return get(kStackPointer).value_or(0); }

 private:
  std::array<Address, kRegisterCount> values_{};
  RegisterSet known_ = 0;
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
  Address thread_register = 0;  // NT_ARM_TLS, where the first lacks the thread pointer.

  Registers all() const;
  Address thread_pointer() const;
  /// The thread entered the kernel through a fault, or was interrupted inside a repeated string instruction.
  bool is_retrying_instruction() const;
};

}  // namespace stackshot::arch
