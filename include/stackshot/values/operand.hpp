#pragma once

// The values on the stack of a DWARF expression, and their arithmetic. DWARF 5, section 2.5.1.

#include <cstdint>
#include <optional>

namespace stackshot::values {

struct Operand {
  enum class Kind : std::uint8_t { generic, signed_integer, unsigned_integer, real };

  std::uint64_t bits = 0;  // An integer's are extended by its sign.
  std::uint64_t size = sizeof bits;
  Kind kind = Kind::generic;

  /// These bits, as a value of this one's type.
  Operand with(std::uint64_t other_bits) const;
};

/// A number of so many bytes, from 1 to 8.
std::int64_t with_sign(std::uint64_t bits, std::uint64_t size);

// Each gives nothing for an operation that is unknown, or has no result.
std::optional<Operand> apply(unsigned operation, const Operand& only);
std::optional<Operand> apply(unsigned operation, const Operand& left, const Operand& right);
std::optional<Operand> convert(const Operand& value, const Operand& type);

}  // namespace stackshot::values
