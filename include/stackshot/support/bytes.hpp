#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

namespace stackshot {

using Address = std::uint64_t;

struct AddressRange {
  Address start = 0;
  Address end = 0;

  bool contains(Address address) const { return address >= start && address < end; }
  bool operator==(const AddressRange&) const = default;
};

/// As much of the requested part as there is.
inline std::string_view slice(std::string_view bytes, std::uint64_t offset, std::uint64_t size = UINT64_MAX) {
  return offset <= bytes.size() ? bytes.substr(offset, size) : std::string_view();
}

template <typename Value>
std::optional<Value> value_at(std::string_view bytes, std::uint64_t offset) {
  if (slice(bytes, offset).size() < sizeof(Value)) return std::nullopt;
  Value value;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

/// Reads binary data that may be damaged. Past the end it gives zeros, and ok() turns false for good.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  bool ok() const { return ok_; }
  std::string_view rest() const { return rest_; }

  void fail() {
    ok_ = false;
    rest_ = rest_.substr(rest_.size());
  }

  std::string_view take(std::uint64_t size) {
    if (size > rest_.size()) fail();
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  template <typename Value>
  Value read() {
    return value_at<Value>(take(sizeof(Value)), 0).value_or(Value{});
  }

  std::string_view c_string() {
    const std::string_view text = take(rest_.find('\0'));
    take(1);
    return text;
  }

  std::uint64_t uleb128() { return leb128(false); }
  std::int64_t sleb128() { return static_cast<std::int64_t>(leb128(true)); }

 private:
  std::uint64_t leb128(bool is_signed) {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 70; shift += 7) {
      const auto byte = read<std::uint8_t>();
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if ((byte & 0x80) != 0) continue;
      return is_signed && (byte & 0x40) != 0 && shift < 57 ? value | (UINT64_MAX << (shift + 7)) : value;
    }
    fail();
    return 0;
  }

  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace stackshot
