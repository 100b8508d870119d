#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "stackshot/runtimes/bulk_reader.hpp"

namespace stackshot::r {

/// SEXPTYPE ("R Internals", 1.1.1).
enum class Type : std::uint8_t {
  nil = 0,
  symbol = 1,
  pair = 2,
  closure = 3,
  environment = 4,
  promise = 5,
  call = 6,
  special = 7,
  builtin = 8,
  text = 9,
  logicals = 10,
  integers = 13,
  doubles = 14,
  complexes = 15,
  strings = 16,
  list = 19,
  expressions = 20,
  bytecode = 21,
  bytes = 24,
  unreadable = 255,
};

/// The start of any object ("R Internals", 1.1.2 and 1.1.3).
struct Object {
  Address address = 0;
  Type type = Type::unreadable;
  std::uint64_t header = 0;
  Address attributes = 0;
  /// A pair's value, rest and tag; a closure's formals, body and environment; an environment's frame, parent
  /// and hash table; a promise's value, code and environment; a symbol's name and base value; bytecode's
  /// instructions and constants; a vector's length and true length.
  Address first = 0, second = 0, third = 0;

  /// An ALTREP vector has methods in place of elements, so none of them can be read.
  bool is_computed() const { return (header & 0x80) != 0; }
  Address length() const { return is_computed() ? 0 : first; }
  Address data() const { return address + 48; }
};

/// Whether it is R's NA.
bool is_missing(std::int32_t integer);
bool is_missing(double number);

/// Reads R's objects. What is missing or of another type gives an empty or unreadable result.
class Heap {
 public:
  explicit Heap(BulkReader& memory) : memory_(&memory) {}

  Object at(Address address);
  Object element(const Object& vector, Address index);
  std::optional<std::int32_t> integer(const Object& vector, Address index);
  std::optional<double> number(const Object& vector, Address index = 0);
  /// One element of a character vector.
  std::string_view string(const Object& vector, Address index = 0);
  bool is_missing_string(const Object& vector);
  /// Valid until the next call.
  std::string_view symbol_name(Address symbol);
  Object attribute(const Object& object, std::string_view name);
  /// In this environment alone.
  Object variable(const Object& environment, std::string_view name);
  /// The pairs of a list or a call.
  std::vector<Object> pairs(Address first);
  /// The expression that bytecode was made of. Anything else is its own.
  Object source_of(const Object& code);
  /// The compiler ends the constants with tables from each instruction to a constant, which go by their
  /// class (R, src/library/compiler/noweb/compiler.nw).
  Object location_table(const Object& constants, std::string_view kind);

 private:
  std::string_view text(const Object& object);
  Object tagged(Address pairs, std::string_view name);

  BulkReader* memory_;
  std::unordered_map<Address, std::string> symbols_;  // R never frees one.
};

}  // namespace stackshot::r
