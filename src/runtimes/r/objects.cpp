#include "stackshot/runtimes/r/objects.hpp"

#include <bit>
#include <cmath>

namespace stackshot::r {
namespace {

constexpr Address kHeadBytes = 48;
constexpr Address kLongestText = Address{1} << 20;
constexpr std::size_t kLongestName = 256;
constexpr std::size_t kMostSymbols = 100'000;
constexpr int kMostPairs = 1000;

/// The hash of an environment's table (R, src/main/envir.c), which is P. J. Weinberger's.
std::uint32_t hash_of(std::string_view name) {
  std::uint32_t hash = 0;
  for (const char letter : name) {
    hash = (hash << 4) + static_cast<std::uint32_t>(static_cast<int>(static_cast<signed char>(letter)));
    const std::uint32_t top = hash & 0xf0000000;
    hash ^= top | top >> 24;
  }
  return hash;
}

}  // namespace

bool is_missing(std::int32_t integer) { return integer == INT32_MIN; }

bool is_missing(double number) {
  return std::isnan(number) && static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(number)) == 1954;
}

/// NA differs from "NA" in that it is not marked as ASCII.
bool Heap::is_missing_string(const Object& vector) {
  constexpr std::uint64_t kAscii = 0x4000;
  return string(vector) == "NA" && (element(vector, 0).header & kAscii) == 0;
}

Object Heap::at(Address address) {
  constexpr Address kTypeBits = 0x1f;
  const std::string_view head = memory_->bytes(address, kHeadBytes);
  const auto word = [&](Address index) {
    return value_at<Address>(head, index * sizeof(Address)).value_or(0);
  };
  if (head.empty()) return {};
  Object object{address, static_cast<Type>(word(0) & kTypeBits), word(0), word(1), word(4), word(5)};
  if (object.type <= Type::call || object.is_computed())
    object.third = memory_->pointer(address + kHeadBytes);
  return object;
}

Object Heap::element(const Object& vector, Address index) {
  const bool has_objects =
      vector.type == Type::list || vector.type == Type::strings || vector.type == Type::expressions;
  if (!has_objects || index >= vector.length()) return {};
  return at(memory_->pointer(vector.data() + index * sizeof(Address)));
}

std::optional<std::int32_t> Heap::integer(const Object& vector, Address index) {
  if ((vector.type != Type::integers && vector.type != Type::logicals) || index >= vector.length())
    return std::nullopt;
  return memory_->value<std::int32_t>(vector.data() + index * sizeof(std::int32_t));
}

std::optional<double> Heap::number(const Object& vector, Address index) {
  const Address parts = vector.type == Type::complexes ? 2 : vector.type == Type::doubles ? 1 : 0;
  if (parts == 0 || index / parts >= vector.length()) return std::nullopt;
  return memory_->value<double>(vector.data() + index * sizeof(double));
}

std::string_view Heap::text(const Object& object) {
  if (object.type != Type::text || object.length() > kLongestText) return {};
  return memory_->bytes(object.data(), object.length());
}

std::string_view Heap::string(const Object& vector, Address index) { return text(element(vector, index)); }

std::string_view Heap::symbol_name(Address symbol) {
  if (const auto known = symbols_.find(symbol); known != symbols_.end()) return known->second;
  const Object object = at(symbol);
  const std::string_view name = object.type == Type::symbol ? text(at(object.first)) : std::string_view();
  if (name.empty()) return {};
  if (symbols_.size() == kMostSymbols) symbols_.clear();
  return symbols_[symbol] = name.substr(0, kLongestName);
}

Object Heap::tagged(Address pairs, std::string_view name) {
  Object pair = at(pairs);
  for (int count = 0; pair.type == Type::pair && count < kMostPairs; ++count, pair = at(pair.second)) {
    if (symbol_name(pair.third) == name) return at(pair.first);
  }
  return {};
}

Object Heap::attribute(const Object& object, std::string_view name) {
  return tagged(object.attributes, name);
}

Object Heap::variable(const Object& environment, std::string_view name) {
  if (environment.type != Type::environment) return {};
  const Object table = at(environment.third);
  const bool is_hashed = table.type == Type::list && table.length() > 0;
  const Object value =
      tagged(is_hashed ? element(table, hash_of(name) % table.length()).address : environment.first, name);
  return value.type == Type::promise ? at(value.first) : value;
}

std::vector<Object> Heap::pairs(Address first) {
  std::vector<Object> all;
  for (Object pair = at(first); pair.type == Type::pair || pair.type == Type::call; pair = at(pair.second))
    all.push_back(pair);  // The reader's limit on work ends a circle.
  return all;
}

Object Heap::source_of(const Object& code) {
  return code.type == Type::bytecode ? element(at(code.second), 0) : code;
}

Object Heap::location_table(const Object& constants, std::string_view kind) {
  constexpr Address kTables = 2;
  for (Address back = 1; back <= kTables; ++back) {
    const Object table = element(constants, constants.length() - back);
    if (table.type == Type::integers && string(attribute(table, "class")) == kind) return table;
  }
  return {};
}

}  // namespace stackshot::r
