#pragma once

// The constants of AArch64. x86_64/machine.hpp says what each means. "Procedure Call Standard for the Arm
// 64-bit Architecture" (AAPCS64), and "DWARF for the Arm 64-bit Architecture".

#include <elf.h>

#include <array>
#include <string_view>

#include "stackshot/support/bytes.hpp"

namespace stackshot::arch {

inline constexpr std::string_view kName = "AArch64";
inline constexpr int kElfMachine = EM_AARCH64;
inline constexpr std::uint32_t kAddressRelocation = R_AARCH64_GLOB_DAT;
inline constexpr Address kPageSize = 4096;
inline constexpr Address kLargestPageSize = 65536;

inline constexpr int kFramePointer = 29;
inline constexpr int kStackPointer = 31;
inline constexpr int kProgramCounter = 32;
inline constexpr int kRegisterCount = 33;
inline constexpr std::array kPreservedRegisters = {19, 20, 21, 22, 23, 24, 25, 26, 27, 28, kFramePointer};
inline constexpr std::array kSyscallArguments = {0, 1, 2, 3, 4, 5};
inline constexpr std::size_t kFirstVectorRegister = 64;
inline constexpr std::size_t kVectorRegisters = 32;
inline constexpr std::size_t kLongDoubleBytes = 16;

inline constexpr bool kHasLinkRegister = true;
inline constexpr int kReturnRegister = 30;
inline constexpr Address kPushedByCall = 0;
inline constexpr Address kStackAlignmentAtCall = 16;
inline constexpr Address kRedZone = 0;

/// Pointer authentication fills the bits above the kernel's address size. xpaclri knows that size, and does
/// nothing on a processor that cannot sign. The mask is for a core from one that can.
inline Address without_signature(Address address) {
  asm("mov x30, %0; hint 7; mov %0, x30" : "+r"(address) : : "x30");
  return address & ((Address{1} << 48) - 1);
}

inline constexpr Address kLongestInstruction = 4;
inline constexpr Address kLongestCall = 4;
inline constexpr Address kDirectCallSize = 4;
inline constexpr Address kCloneReach = 12;
inline constexpr Address kTrampolineReach = 4;
inline constexpr Address kNumberedCallSize = 48;

inline constexpr Address kSignalContextSize = 600;  // As far as the head of the first record after them.

}  // namespace stackshot::arch
