#include "stackshot/unwind/frame_index.hpp"

#include <algorithm>
#include <map>
#include <vector>

namespace stackshot {
namespace {

// A pointer's encoding is a format in the low four bits, and what it counts from in the next three:
// Linux Standard Base, "DWARF Exception Header Encoding".
constexpr std::uint8_t kFormat = 0x0f;
constexpr std::uint8_t kAbsolute = 0x00, kUnsigned32 = 0x03, kUnsigned64 = 0x04, kSigned32 = 0x0b,
                       kSigned64 = 0x0c;
constexpr std::uint8_t kFromItself = 0x10, kFromHeader = 0x30;

Address read_encoded(ByteReader& reader, std::uint8_t encoding) {
  switch (encoding & kFormat) {
    case kAbsolute:
    case kUnsigned64:
    case kSigned64:
      return reader.read<std::uint64_t>();
    case kUnsigned32:
      return reader.read<std::uint32_t>();
    case kSigned32:
      return static_cast<Address>(std::int64_t{reader.read<std::int32_t>()});
    default:
      reader.fail();
      return 0;
  }
}

/// How the entries that share this common entry encode their function's address.
std::optional<std::uint8_t> function_encoding(ByteReader common) {
  const auto version = common.read<std::uint8_t>();
  const std::string_view augmentation = common.c_string();
  if (!augmentation.starts_with('z')) return augmentation.empty() ? std::optional(kAbsolute) : std::nullopt;
  common.uleb128();                                               // Code alignment.
  common.sleb128();                                               // Data alignment.
  version == 1 ? common.read<std::uint8_t>() : common.uleb128();  // Return address column.
  common.uleb128();                                               // Length of what follows.
  for (const char letter : augmentation) {
    if (letter == 'R') return common.read<std::uint8_t>();
    if (letter == 'L') common.read<std::uint8_t>();
    if (letter == 'P') read_encoded(common, common.read<std::uint8_t>());
  }
  return kAbsolute;
}

}  // namespace

std::optional<std::string_view> rows_in_header(std::string_view header) {
  ByteReader reader(header);
  const auto version = reader.read<std::uint8_t>();
  const auto pointer_encoding = reader.read<std::uint8_t>();
  const auto count_encoding = reader.read<std::uint8_t>();
  const auto row_encoding = reader.read<std::uint8_t>();
  if (version != 1 || count_encoding != kUnsigned32 || row_encoding != (kFromHeader | kSigned32))
    return std::nullopt;
  read_encoded(reader, pointer_encoding);
  const std::string_view rows =
      reader.take(std::uint64_t{reader.read<std::uint32_t>()} * sizeof(FrameIndexRow));
  return reader.ok() && !rows.empty() ? std::optional(rows) : std::nullopt;
}

std::string_view rules_of_entry(Address entry, const std::function<std::string_view(Address)>& bytes_from) {
  const auto body_at = [&](Address address) {
    ByteReader reader(bytes_from(address));
    return ByteReader(reader.take(reader.read<std::uint32_t>()));
  };
  ByteReader body = body_at(entry);
  ByteReader common = body_at(entry + 4 - body.read<std::uint32_t>());
  common.read<std::uint32_t>();
  const auto encoding = function_encoding(common);
  if (!encoding) return {};
  read_encoded(body, *encoding);  // The function's address and size.
  read_encoded(body, *encoding);
  if (slice(common.rest(), 1).starts_with('z')) body.take(body.uleb128());
  return body.rest();
}

std::string rows_from_entries(std::string_view eh_frame, Address address) {
  std::vector<FrameIndexRow> rows;
  std::map<std::size_t, std::optional<std::uint8_t>> encodings;
  eh_frame = eh_frame.substr(0, INT32_MAX);
  for (ByteReader reader(eh_frame); !reader.rest().empty();) {
    const std::size_t offset = eh_frame.size() - reader.rest().size();
    ByteReader entry(reader.take(reader.read<std::uint32_t>()));
    const auto back_to_common = entry.read<std::uint32_t>();
    if (!entry.ok()) continue;
    if (back_to_common == 0) {
      encodings[offset] = function_encoding(entry);
    } else if (const auto encoding = encodings[offset + 4 - back_to_common]) {
      const Address origin = (*encoding & ~kFormat) == kFromItself ? address + offset + 8 : 0;
      const auto function = static_cast<std::int64_t>(origin + read_encoded(entry, *encoding) - address);
      const bool is_empty = read_encoded(entry, *encoding) == 0;
      if (is_empty || function < INT32_MIN || function > INT32_MAX) continue;
      rows.push_back({static_cast<std::int32_t>(function), static_cast<std::int32_t>(offset)});
    }
  }
  std::ranges::sort(rows, {}, &FrameIndexRow::function);
  return {reinterpret_cast<const char*>(rows.data()),
          reinterpret_cast<const char*>(rows.data() + rows.size())};
}

}  // namespace stackshot
