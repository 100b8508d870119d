// The values of a function's parameters, in a few words each.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "stackshot/runtimes/r/contexts.hpp"
#include "stackshot/runtimes/script_arguments.hpp"

namespace stackshot::r {
namespace {

constexpr Address kMostDimensions = 8;

std::string shown_number(double number) {
  if (std::isnan(number)) return is_missing(number) ? "NA" : "NaN";
  return std::isinf(number) ? (number > 0 ? "Inf" : "-Inf") : fmt::format("{}", number);
}

std::string shown_integer(std::int32_t integer, Type type) {
  if (is_missing(integer)) return "NA";
  return type == Type::integers ? std::to_string(integer) : integer != 0 ? "TRUE" : "FALSE";
}

/// A variable or promise may hold a number itself, and then has its type at the top of its header.
std::optional<std::string> immediate_in(const Object& cell) {
  const auto type = static_cast<Type>(cell.header >> 48);
  if (type == Type::nil) return std::nullopt;
  return type == Type::doubles ? shown_number(std::bit_cast<double>(cell.first))
                               : shown_integer(static_cast<std::int32_t>(cell.first), type);
}

/// A computed vector's attributes are its own, and its class is in its tag. 1:n holds n, and a wrapper the
/// vector that it wraps (R, src/main/altclasses.c).
std::optional<Address> length_of(Heap& heap, const Object& vector) {
  if (!vector.is_computed()) return vector.length();
  const Object methods = heap.at(vector.third);
  const std::string_view kind = heap.symbol_name(heap.at(methods.attributes).first);
  const Object held = heap.at(vector.first);
  if (kind.starts_with("wrap_") && !held.is_computed()) return held.length();
  const double length = kind.starts_with("compact_") ? heap.number(held).value_or(-1) : -1;
  return length >= 0 && length < 0x1p53 ? std::optional(static_cast<Address>(length)) : std::nullopt;
}

std::string_view type_name(Type type) {
  switch (type) {
    case Type::logicals:
      return "logical";
    case Type::integers:
      return "integer";
    case Type::doubles:
      return "numeric";
    case Type::complexes:
      return "complex";
    case Type::strings:
      return "character";
    case Type::list:
      return "list";
    case Type::expressions:
      return "expression";
    case Type::bytes:
      return "raw";
    case Type::closure:
    case Type::special:
    case Type::builtin:
      return "function";
    case Type::environment:
      return "environment";
    case Type::call:
      return "call";
    default:
      return "";
  }
}

/// Rows that are only numbered are NA and their count ("R Internals", 1.3).
std::optional<Address> rows_of(Heap& heap, const Object& names) {
  if (names.length() != 2 || !is_missing(heap.integer(names, 0).value_or(0))) return length_of(heap, names);
  return static_cast<Address>(std::abs(std::int64_t{heap.integer(names, 1).value_or(0)}));
}

std::optional<std::string> shown_value(Heap& heap, const Object& value) {
  if (value.type == Type::nil) return "NULL";
  if (value.type == Type::symbol || value.type == Type::unreadable) return std::nullopt;
  const std::string kind(heap.string(heap.attribute(value, "class")));
  std::string name = kind.empty() ? std::string(type_name(value.type)) : kind;
  if (name.empty()) return std::nullopt;
  const bool is_vector = value.type >= Type::logicals && !type_name(value.type).empty();
  const auto length = is_vector ? length_of(heap, value) : std::nullopt;
  if (!length) return name;

  if (const Object names = heap.attribute(value, "row.names"); names.type != Type::unreadable) {
    const auto rows = rows_of(heap, names);
    return rows ? fmt::format("{}[{}x{}]", name, *rows, *length) : name;
  }
  if (const Object sizes = heap.attribute(value, "dim");
      sizes.length() > 0 && sizes.length() <= kMostDimensions) {
    std::vector<std::int32_t> shape;
    shape.reserve(sizes.length());
    for (Address at = 0; at < sizes.length(); ++at) shape.push_back(heap.integer(sizes, at).value_or(0));
    return fmt::format("{}[{}]", name, fmt::join(shape, "x"));
  }
  if (kind.empty() && value.length() == 1) {
    if (value.type == Type::strings)
      return heap.is_missing_string(value) ? "NA" : quoted_string(heap.string(value), '"');
    if (const auto integer = heap.integer(value, 0)) return shown_integer(*integer, value.type);
    if (const auto number = heap.number(value); number && value.type == Type::doubles)
      return shown_number(*number);
  }
  return fmt::format("{}[{}]", name, *length);
}

/// A promise that has not been evaluated yet has no value, unless its code is a constant.
std::optional<std::string> value_in(Heap& heap, Object cell) {
  for (int depth = 0; depth < 100; ++depth) {
    if (auto immediate = immediate_in(cell)) return immediate;
    Object value = heap.at(cell.first);
    if (cell.type == Type::promise && value.type == Type::symbol) {
      value = heap.source_of(heap.at(cell.second));
      if (value.type == Type::call) break;
    }
    if (value.type != Type::promise) return shown_value(heap, value);
    cell = value;
  }
  return std::nullopt;
}

}  // namespace

std::vector<Argument> arguments_of(Heap& heap, const Evaluation& evaluation) {
  const std::vector<Object> variables = heap.pairs(heap.at(evaluation.environment).first);
  std::vector<Argument> arguments;
  for (const Object& formal : heap.pairs(evaluation.formals)) {
    const std::string name(heap.symbol_name(formal.third));
    if (name == "..." || arguments.size() == kMostScriptArguments) continue;
    const auto variable = std::ranges::find(variables, formal.third, &Object::third);
    arguments.push_back(
        {.name = name, .value = variable == variables.end() ? std::nullopt : value_in(heap, *variable)});
  }
  return arguments;
}

}  // namespace stackshot::r
