#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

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
  text = 9,
  integers = 13,
  strings = 16,
  list = 19,
  bytecode = 21,
  unreadable = 255,
};

/// The start of any object ("R Internals", 1.1.2 and 1.1.3).
struct Object {
  Address address = 0;
  Type type = Type::unreadable;
  Address attributes = 0;
  /// A pair's value, rest and tag; a closure's formals, body and environment; an environment's frame, parent
  /// and hash table; a vector's length and true length.
  Address first = 0, second = 0, third = 0;

  Address length() const { return first; }
  Address data() const { return address + 48; }
};

/// Reads R's objects. What is missing or of another type gives an empty or unreadable result.
class Heap {
 public:
  explicit Heap(BulkReader& memory) : memory_(&memory) {}

  Object at(Address address);
  Object element(const Object& vector, Address index);
  std::optional<std::int32_t> integer(const Object& vector, Address index);
  /// One element of a character vector.
  std::string_view string(const Object& vector, Address index = 0);
  /// Valid until the next call.
  std::string_view symbol_name(Address symbol);
  Object attribute(const Object& object, std::string_view name);
  /// In this environment alone.
  Object variable(const Object& environment, std::string_view name);

 private:
  std::string_view text(const Object& object);
  Object tagged(Address pairs, std::string_view name);

  BulkReader* memory_;
  std::unordered_map<Address, std::string> symbols_;  // R never frees one.
};

}  // namespace stackshot::r
