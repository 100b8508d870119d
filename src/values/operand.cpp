#include "stackshot/values/operand.hpp"

#include <dwarf.h>

#include <bit>
#include <cmath>

namespace stackshot::values {
namespace {

using Kind = Operand::Kind;

double real_of(const Operand& value) {
  if (value.size == sizeof(double)) return std::bit_cast<double>(value.bits);
  return std::bit_cast<float>(static_cast<std::uint32_t>(value.bits));
}

Operand real_like(const Operand& type, double real) {
  return type.with(type.size == sizeof(double) ? std::bit_cast<std::uint64_t>(real)
                                               : std::bit_cast<std::uint32_t>(static_cast<float>(real)));
}

template <typename Number>
std::optional<Operand> compare(unsigned operation, Number left, Number right) {
  const auto truth = [](bool holds) { return Operand{holds ? 1U : 0U}; };
  if (operation == DW_OP_eq) return truth(left == right);
  if (operation == DW_OP_ne) return truth(left != right);
  if (operation == DW_OP_lt) return truth(left < right);
  if (operation == DW_OP_le) return truth(left <= right);
  if (operation == DW_OP_gt) return truth(left > right);
  if (operation == DW_OP_ge) return truth(left >= right);
  return std::nullopt;
}

std::optional<Operand> apply_to_reals(unsigned operation, const Operand& type, double left, double right) {
  if (operation == DW_OP_plus) return real_like(type, left + right);
  if (operation == DW_OP_minus) return real_like(type, left - right);
  if (operation == DW_OP_mul) return real_like(type, left * right);
  if (operation == DW_OP_div && right != 0) return real_like(type, left / right);
  return compare(operation, left, right);
}

std::optional<Operand> divide(unsigned operation, const Operand& left, std::uint64_t divisor) {
  if (divisor == 0) return std::nullopt;
  // The generic type divides with a sign, and takes a remainder without.
  if (left.kind == Kind::unsigned_integer || (left.kind == Kind::generic && operation == DW_OP_mod))
    return left.with(operation == DW_OP_div ? left.bits / divisor : left.bits % divisor);
  const auto above = static_cast<std::int64_t>(left.bits), below = static_cast<std::int64_t>(divisor);
  if (below == -1) return left.with(operation == DW_OP_div ? 0 - left.bits : 0);
  return left.with(static_cast<std::uint64_t>(operation == DW_OP_div ? above / below : above % below));
}

}  // namespace

std::int64_t with_sign(std::uint64_t bits, std::uint64_t size) {
  const std::uint64_t spare = 64 - 8 * size;
  return static_cast<std::int64_t>(bits << spare) >> spare;
}

Operand Operand::with(std::uint64_t other_bits) const {
  return {kind == Kind::signed_integer ? static_cast<std::uint64_t>(with_sign(other_bits, size))
                                       : other_bits & UINT64_MAX >> (64 - 8 * size),
          size, kind};
}

std::optional<Operand> apply(unsigned operation, const Operand& only) {
  if (only.kind == Kind::real) {
    if (operation == DW_OP_not) return std::nullopt;
    return real_like(only, operation == DW_OP_neg ? -real_of(only) : std::abs(real_of(only)));
  }
  if (operation == DW_OP_not) return only.with(~only.bits);
  const bool is_negative = only.kind != Kind::unsigned_integer && static_cast<std::int64_t>(only.bits) < 0;
  return only.with(operation == DW_OP_neg || is_negative ? 0 - only.bits : only.bits);
}

std::optional<Operand> apply(unsigned operation, const Operand& left, const Operand& right) {
  if ((left.kind == Kind::real) != (right.kind == Kind::real)) return std::nullopt;
  if (left.kind == Kind::real) return apply_to_reals(operation, left, real_of(left), real_of(right));
  const std::uint64_t one = left.bits, other = right.bits;
  switch (operation) {
    case DW_OP_plus:
      return left.with(one + other);
    case DW_OP_minus:
      return left.with(one - other);
    case DW_OP_mul:
      return left.with(one * other);
    case DW_OP_div:
    case DW_OP_mod:
      return divide(operation, left, other);
    case DW_OP_and:
      return left.with(one & other);
    case DW_OP_or:
      return left.with(one | other);
    case DW_OP_xor:
      return left.with(one ^ other);
    case DW_OP_shl:
      return left.with(other < 64 ? one << other : 0);
    case DW_OP_shr:
      return left.with(other < 64 ? Operand{0, left.size}.with(one).bits >> other : 0);
    case DW_OP_shra:
      return left.with(static_cast<std::uint64_t>(with_sign(one, left.size) >> (other < 64 ? other : 63)));
    default:
      if (left.kind == Kind::unsigned_integer) return compare(operation, one, other);
      return compare(operation, static_cast<std::int64_t>(one), static_cast<std::int64_t>(other));
  }
}

std::optional<Operand> convert(const Operand& value, const Operand& type) {
  if (value.kind != Kind::real && type.kind != Kind::real) return type.with(value.bits);
  const double real = value.kind == Kind::real ? real_of(value)
                      : value.kind == Kind::signed_integer
                          ? static_cast<double>(static_cast<std::int64_t>(value.bits))
                          : static_cast<double>(value.bits);
  if (type.kind == Kind::real) return real_like(type, real);
  if (!std::isfinite(real) || std::abs(real) >= 0x1p63) return std::nullopt;
  return type.with(static_cast<std::uint64_t>(static_cast<std::int64_t>(real)));
}

}  // namespace stackshot::values
