#include "stackshot/runtimes/python/objects.hpp"

#include <algorithm>
#include <cstring>

namespace stackshot::python {
namespace {

constexpr Address kWord = sizeof(Address);
constexpr Address kMostLetters = Address{1} << 20;
constexpr Address kMostBytes = Address{8} << 20;
constexpr Address kMostElements = 100'000;
constexpr Address kMostFields = 32;
constexpr std::size_t kLongestTypeName = 128;

// Words after the header of a PyTypeObject.
constexpr Address kTypeName = 1, kTypeBasicSize = 2, kTypeFlags = 19, kTypeDict = 31, kTypeDictOffset = 34,
                  kTypeAndBases = 41;
constexpr std::uint64_t kInlineValues = 1 << 2, kManagedDict = 1 << 4;

void append_utf8(std::string& text, std::uint32_t letter) {
  // A byte of a path that was not valid text is kept as a lone surrogate (PEP 383).
  if (letter < 0x80 || (letter >= 0xdc80 && letter <= 0xdcff)) {
    text += static_cast<char>(letter);
    return;
  }
  int more = letter < 0x800 ? 1 : letter < 0x10000 ? 2 : 3;
  text += static_cast<char>(0xff80U >> more | letter >> 6 * more);
  while (more-- > 0) text += static_cast<char>(0x80 | (letter >> 6 * more & 0x3f));
}

std::vector<Address> words_at(BulkReader& memory, Address start, Address count) {
  std::vector<Address> words;
  if (count > kMostElements) return words;
  for (ByteReader reader(memory.bytes(start, count * kWord)); !reader.rest().empty();)
    words.push_back(reader.read<Address>());
  return words;
}

}  // namespace

Address Objects::word(Address object, Address index) const {
  return memory_->pointer(object + layout_->objects.size + index * kWord);
}

Address Objects::type_of(Address object) const { return memory_->pointer(object + layout_->objects.type); }
std::uint64_t Objects::flags_of(Address type) const { return word(type, kTypeFlags); }

bool Objects::is(Address object, Kind kind) const {
  return (flags_of(type_of(object)) >> static_cast<int>(kind) & 1) != 0;
}

std::string Objects::name_of_type(Address type) const {
  std::string name;
  // An aligned piece cannot reach into the next page, which may not be there.
  constexpr Address kPiece = 32;
  for (Address at = word(type, kTypeName); name.size() < kLongestTypeName; at += kPiece - at % kPiece) {
    const std::string_view piece = memory_->bytes(at, kPiece - at % kPiece);
    name += piece.substr(0, piece.find('\0'));
    if (piece.empty() || piece.find('\0') != std::string_view::npos) break;
  }
  return name;
}

bool Objects::is_instance(Address object, std::string_view type_name) const {
  return std::ranges::any_of(elements(word(type_of(object), kTypeAndBases)),
                             [&](Address type) { return name_of_type(type) == type_name; });
}

// Any of the forms of PEP 393.
std::optional<Text> Objects::start_of_text(Address object, Address most_letters) const {
  const Layout::Objects& layout = layout_->objects;
  const std::string_view head = memory_->bytes(object, layout.ascii_data);
  const Address whole_length = value_at<Address>(head, layout.size).value_or(0);
  const Address length = std::min(whole_length, most_letters);
  const std::uint32_t state =
      value_at<std::uint32_t>(head, layout.text_state).value_or(0) >> layout.text_kind_bit;
  const std::uint32_t width = state & 7;
  const bool is_compact = (state & 8) != 0;
  const bool is_ascii = (state & 16) != 0;
  if (width != 1 && width != 2 && width != 4) return std::nullopt;
  const Address data = !is_compact ? memory_->pointer(object + layout.compact_data)
                                   : object + (is_ascii ? layout.ascii_data : layout.compact_data);
  const std::string_view letters = memory_->bytes(data, length * width);
  if (letters.size() != length * width) return std::nullopt;
  Text text{is_ascii ? std::string(letters) : "", length == whole_length};
  for (std::size_t at = 0; !is_ascii && at < letters.size(); at += width) {
    std::uint32_t letter = 0;
    std::memcpy(&letter, letters.data() + at, width);
    append_utf8(text.utf8, letter);
  }
  return text;
}

std::optional<std::string> Objects::bytes(Address object) const {
  const Address size = memory_->value<Address>(object + layout_->objects.size).value_or(UINT64_MAX);
  if (size > kMostBytes) return std::nullopt;
  const std::string_view bytes = memory_->bytes(object + layout_->objects.bytes_data, size);
  return bytes.size() == size ? std::optional(std::string(bytes)) : std::nullopt;
}

std::optional<std::string> Objects::text(Address object) const {
  auto text = is(object, Kind::text) ? start_of_text(object, kMostLetters) : std::nullopt;
  return text && text->is_whole ? std::optional(std::move(text->utf8)) : std::nullopt;
}

// Digits of 30 bits, the lowest first. Up to 3.11 their count has the sign. Then it has three bits below it.
std::optional<std::int64_t> Objects::integer(Address object) const {
  constexpr int kDigitBits = 30;
  if (!is(object, Kind::integer)) return std::nullopt;
  const Address tag = word(object, 0);
  const bool is_negative = layout_->minor >= 12 ? (tag & 3) == 2 : static_cast<std::int64_t>(tag) < 0;
  const Address count = layout_->minor >= 12 ? tag >> 3 : is_negative ? -tag : tag;
  if (count > 3) return std::nullopt;
  std::int64_t value = 0;
  for (Address index = count; index-- > 0;) {
    const auto digit =
        memory_->value<std::uint32_t>(object + layout_->objects.size + kWord + index * sizeof(std::uint32_t));
    if (!digit || value > INT64_MAX >> kDigitBits) return std::nullopt;
    value = value << kDigitBits | *digit;
  }
  return is_negative ? -value : value;
}

std::vector<Address> Objects::elements(Address object) const {
  if (is(object, Kind::list)) return words_at(*memory_, word(object, 1), word(object, 0));
  if (is(object, Kind::tuple))
    return words_at(*memory_, object + layout_->details.tuple_items, word(object, 0));
  return {};
}

// A PyDictKeysObject is a header, a table of indexes, and the entries (CPython, Objects/dictobject.c).
// Instances of one class share it, and each then has only an array of values.
std::vector<Objects::Item> Objects::items_of(Address keys, Address values) const {
  const bool is_old = layout_->minor <= 10;
  const Address header_size = is_old ? 40 : 32;
  const std::string_view header = memory_->bytes(keys, header_size);
  if (header.empty()) return {};
  const Address count = *value_at<Address>(header, header_size - kWord);
  const Address slots = *value_at<Address>(header, kWord);
  const Address table_size = !is_old           ? Address{1} << (header[9] & 31)
                             : slots <= 0xff   ? slots
                             : slots <= 0xffff ? 2 * slots
                                               : 4 * slots;
  const bool has_hashes = is_old || header[10] == 0;
  const Address width = has_hashes ? 3 : 2;
  if (count > kMostElements / width) return {};
  const std::vector<Address> entries = words_at(*memory_, keys + header_size + table_size, count * width);
  // From 3.13 the array starts with its capacity, which may be below the count of keys.
  const Address value_count =
      values == 0 || layout_->minor < 13 ? count : memory_->value<std::uint8_t>(values).value_or(0);
  const Address first_value = values + (layout_->minor >= 13 ? kWord : 0);
  std::vector<Item> items;
  for (Address index = 0; index < std::min(entries.size() / width, value_count); ++index) {
    const Address* entry = &entries[index * width];
    const Address value = values != 0 ? memory_->pointer(first_value + index * kWord) : entry[width - 1];
    if (value != 0) items.push_back({entry[width - 2], value, has_hashes ? entry[0] : 0});
  }
  return items;
}

std::vector<Objects::Item> Objects::items(Address dict) const {
  return is(dict, Kind::dict) ? items_of(word(dict, 2), word(dict, 3)) : std::vector<Item>();
}

Address Objects::value_among(const std::vector<Item>& items, std::string_view key) const {
  const auto found = std::ranges::find_if(items, [&](const Item& item) {
    // No text has more letters than bytes.
    return word(item.key, 0) <= key.size() && text(item.key) == key;
  });
  return found == items.end() ? 0 : found->value;
}

Address Objects::item(Address dict, std::string_view key) const { return value_among(items(dict), key); }

// From 3.11 an instance has no dict until one is asked for (CPython, Objects/object_layout.md).
std::vector<Objects::Item> Objects::own_attributes(Address object) const {
  const Address type = type_of(object);
  const Address minor = layout_->minor;
  if (minor <= 10 || (flags_of(type) & kManagedDict) == 0) {
    const Address offset = word(type, kTypeDictOffset);
    return static_cast<std::int64_t>(offset) > 0 ? items(memory_->pointer(object + offset))
                                                 : std::vector<Item>();
  }
  const Address dict = memory_->pointer(object - layout_->details.dict_before);
  const bool is_values = minor == 12 && (dict & 1) != 0;
  if (dict != 0 && !is_values) return items(dict);
  if (minor >= 13 && (flags_of(type) & kInlineValues) == 0) return {};
  const Address values = minor == 11   ? memory_->pointer(object - layout_->details.dict_before - kWord)
                         : minor == 12 ? dict + (is_values ? 1 : 0)
                                       : object + word(type, kTypeBasicSize);
  return values == 0 ? std::vector<Item>()
                     : items_of(memory_->pointer(type + layout_->details.shared_keys), values);
}

Address Objects::attribute(Address object, std::string_view name) const {
  if (const Address value = value_among(own_attributes(object), name)) return value;
  // One of __slots__ has a descriptor in its class, whose PyMemberDef has the offset.
  constexpr Address kMember = 3, kOffsetInMember = 16;
  for (const Address type : elements(word(type_of(object), kTypeAndBases))) {
    const Address slot = item(word(type, kTypeDict), name);
    if (slot != 0 && is_instance(slot, "member_descriptor"))
      return memory_->pointer(object + memory_->pointer(word(slot, kMember) + kOffsetInMember));
  }
  return 0;
}

std::vector<Address> Objects::fields(Address object) const {
  const Address size = word(type_of(object), kTypeBasicSize) - layout_->objects.size;
  return words_at(*memory_, object + layout_->objects.size, std::min(size / kWord, kMostFields));
}

Address Modules::variable(const Objects& objects, Address interpreter, const std::string& module,
                          std::string_view name) {
  Search& search = searches_[module];
  if (!objects.is_instance(search.module, "module")) {
    const Address all = objects.memory().pointer(interpreter + objects.layout().details.modules);
    // The search reads every module's name, so it waits for an import.
    const Address count = objects.word(all, 0);
    if (search.module == 0 && count == search.modules_then) return 0;
    search = {objects.item(all, module), count};
  }
  return objects.item(objects.word(search.module, 0), name);
}

}  // namespace stackshot::python
