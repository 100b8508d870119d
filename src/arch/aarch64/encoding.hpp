#pragma once

// The fields of an instruction: Arm Architecture Reference Manual for A-profile, C4.1 "A64 instruction set
// encoding".

#include <cstdint>
#include <string_view>

#include "stackshot/support/bytes.hpp"

namespace stackshot::arch {

inline constexpr Address kInstructionSize = 4;
inline constexpr std::uint32_t kSupervisorCall = 0xd400'0001;  // svc 0
inline constexpr std::uint32_t kReturn = 0xd65f'03c0;
inline constexpr int kSyscallNumber = 8;

struct Encoding {
  std::uint32_t word = 0;

  /// Past the end it is zero, which is no instruction.
  static Encoding at(std::string_view code, Address offset) {
    return {value_at<std::uint32_t>(code, offset).value_or(0)};
  }

  bool is(std::uint32_t pattern, std::uint32_t mask = UINT32_MAX) const { return (word & mask) == pattern; }
  bool bit(int place) const { return (word >> place & 1) != 0; }
  int bits(int high, int low) const { return static_cast<int>(word >> low & ((1U << (high - low + 1)) - 1)); }
  std::int64_t signed_bits(int high, int low) const {
    return static_cast<std::int32_t>(word << (31 - high)) >> (31 - high + low);
  }
  /// Where a field that counts instructions leads.
  Address target(Address address, int high, int low) const {
    return address + static_cast<Address>(signed_bits(high, low)) * kInstructionSize;
  }

  // Registers, by the manual's names. 31 is the stack pointer in some instructions, and zero in the rest.
  int d() const { return bits(4, 0); }
  int n() const { return bits(9, 5); }
  int m() const { return bits(20, 16); }
  int t2() const { return bits(14, 10); }

  bool is_direct_transfer() const { return is(0x1400'0000, 0x7c00'0000); }  // b, or with bit 31 bl
  bool is_page_address() const { return is(0x9000'0000, 0x9f00'0000); }     // adrp
  Address page(Address address) const {
    return (address & ~Address{0xfff}) + (static_cast<Address>(signed_bits(23, 5) * 4 + bits(30, 29)) << 12);
  }
  bool is_word_load() const { return is(0xf940'0000, 0xffc0'0000); }  // ldr xd, [xn, offset]
  Address word_offset() const { return static_cast<Address>(bits(21, 10)) * sizeof(Address); }
};

}  // namespace stackshot::arch
