#pragma once

// The constants of x86-64. aarch64/machine.hpp has the same names. System V psABI for x86-64, 3.2 "Function
// Calling Sequence" and "DWARF Register Number Mapping".

#include <elf.h>

#include <array>
#include <string_view>

#include "stackshot/support/bytes.hpp"

namespace stackshot::arch {

inline constexpr std::string_view kName = "x86-64";
inline constexpr int kElfMachine = EM_X86_64;
inline constexpr std::uint32_t kAddressRelocation = R_X86_64_GLOB_DAT;  // Of a variable's slot in the GOT.
/// The smallest. Memory may end at any multiple of it.
inline constexpr Address kPageSize = 4096;
inline constexpr Address kLargestPageSize = 4096;

// Registers go by their DWARF numbers, which libunwind shares.
inline constexpr int kFramePointer = 6;
inline constexpr int kStackPointer = 7;
inline constexpr int kProgramCounter = 16;
inline constexpr int kRegisterCount = 17;
/// Those that a call leaves as they were.
inline constexpr std::array kPreservedRegisters = {3, kFramePointer, 12, 13, 14, 15};
inline constexpr std::array kSyscallArguments = {5, 4, 1, 10, 8, 9};  // rdi, rsi, rdx, r10, r8, r9
inline constexpr std::size_t kFirstVectorRegister = 17;
inline constexpr std::size_t kVectorRegisters = 16;
/// The x87 format fills ten of its sixteen bytes.
inline constexpr std::size_t kLongDoubleBytes = 10;

/// Whether a call leaves its return address in a register, and not on the stack.
inline constexpr bool kHasLinkRegister = false;
/// The register that a saved return address is loaded into.
inline constexpr int kReturnRegister = kProgramCounter;
inline constexpr Address kPushedByCall = 8;
inline constexpr Address kStackAlignmentAtCall = 16;
/// A leaf function may keep saved registers this far below the stack pointer.
inline constexpr Address kRedZone = 128;

/// A saved return address as a plain address.
inline Address without_signature(Address address) { return address; }

// Sizes of code, and how far before a pc the functions of this module look.
inline constexpr Address kLongestInstruction = 15;
inline constexpr Address kLongestCall = 7;
inline constexpr Address kDirectCallSize = 5;
inline constexpr Address kCloneReach = 9;
inline constexpr Address kTrampolineReach = 7;
inline constexpr Address kNumberedCallSize = 7;

inline constexpr Address kSignalContextSize = 256;  // As far as the general registers.

}  // namespace stackshot::arch
