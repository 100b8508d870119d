#include "stackshot/runtimes/r/objects.hpp"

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

Object Heap::at(Address address) {
  constexpr Address kTypeBits = 0x1f;
  constexpr Address kComputed = 0x80;  // An ALTREP vector has methods in place of elements.
  const std::string_view head = memory_->bytes(address, kHeadBytes);
  const auto word = [&](Address index) {
    return value_at<Address>(head, index * sizeof(Address)).value_or(0);
  };
  if (head.empty() || (word(0) & kComputed) != 0) return {};
  Object object{address, static_cast<Type>(word(0) & kTypeBits), word(1), word(4), word(5)};
  if (object.type <= Type::call) object.third = memory_->pointer(address + kHeadBytes);
  return object;
}

Object Heap::element(const Object& vector, Address index) {
  if ((vector.type != Type::list && vector.type != Type::strings) || index >= vector.length()) return {};
  return at(memory_->pointer(vector.data() + index * sizeof(Address)));
}

std::optional<std::int32_t> Heap::integer(const Object& vector, Address index) {
  if (vector.type != Type::integers || index >= vector.length()) return std::nullopt;
  return memory_->value<std::int32_t>(vector.data() + index * sizeof(std::int32_t));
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

}  // namespace stackshot::r
