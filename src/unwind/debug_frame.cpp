// From DWARF 5, 6.4.1 "Structure of Call Frame Information", to the Linux Standard Base's "Exception Frames".

#include "stackshot/unwind/debug_frame.hpp"

#include <map>

#include "stackshot/arch/registers.hpp"

namespace stackshot {
namespace {

using namespace std::string_view_literals;

constexpr std::uint32_t kLongForm = 0xffff'ffff;
constexpr char kSigned32FromItself = 0x1b;
constexpr char kValueAtOffset = 0x14;  // DW_CFA_val_offset

struct Entry {
  std::uint64_t offset = 0;
  std::optional<std::uint64_t> common;  // Not set for a common entry.
  std::string_view body;
};

template <typename Visit>
void for_each_entry(std::string_view section, Visit visit) {
  for (ByteReader reader(section); !reader.rest().empty();) {
    const std::uint64_t offset = section.size() - reader.rest().size();
    const auto length = reader.read<std::uint32_t>();
    const bool is_long = length == kLongForm;
    ByteReader entry(reader.take(is_long ? reader.read<std::uint64_t>() : length));
    const std::uint64_t id = is_long ? entry.read<std::uint64_t>() : entry.read<std::uint32_t>();
    const bool is_common = id == (is_long ? UINT64_MAX : UINT32_MAX);
    if (entry.ok()) visit(Entry{offset, is_common ? std::nullopt : std::optional(id), entry.rest()});
  }
}

std::string word(std::uint64_t value) {
  const auto narrow = static_cast<std::uint32_t>(value);
  return {reinterpret_cast<const char*>(&narrow), sizeof narrow};
}

std::optional<std::string> rewrite_common(std::string_view body) {
  ByteReader reader(body);
  const auto version = reader.read<std::uint8_t>();
  if (!reader.c_string().empty()) return std::nullopt;
  if (version >= 4 && reader.take(2) != "\x08\0"sv) return std::nullopt;  // Address and segment sizes.
  const std::string_view start = reader.rest();
  reader.uleb128();  // Code alignment.
  reader.sleb128();  // Data alignment.
  const std::string_view alignments = start.substr(0, start.size() - reader.rest().size());
  const std::uint64_t return_column = version == 1 ? reader.read<std::uint8_t>() : reader.uleb128();
  if (!reader.ok() || return_column > INT8_MAX) return std::nullopt;

  // Go says that the caller's stack pointer is the frame's address. It always is, and libunwind lacks the
  // rule.
  std::string rules(reader.rest());
  const std::string needless = {kValueAtOffset, arch::kStackPointer, 0};
  if (const std::size_t at = rules.find(needless); at != std::string::npos) rules.erase(at, needless.size());
  return word(0) + std::string("\1zR\0"sv) + std::string(alignments) +
         std::string{static_cast<char>(return_column), 1, kSigned32FromItself} + rules;
}

}  // namespace

std::string as_eh_frame(std::string_view debug_frame, Address address) {
  std::string eh_frame;
  const auto append = [&](const std::string& body) { eh_frame += word(body.size()) + body; };
  std::map<std::uint64_t, std::size_t> new_offsets;
  for_each_entry(debug_frame, [&](const Entry& entry) {
    const auto body = entry.common ? std::nullopt : rewrite_common(entry.body);
    if (!body) return;
    new_offsets[entry.offset] = eh_frame.size();
    append(*body);
  });
  for_each_entry(debug_frame, [&](const Entry& entry) {
    const auto common = entry.common ? new_offsets.find(*entry.common) : new_offsets.end();
    ByteReader reader(entry.body);
    const auto start = reader.read<Address>();
    const auto size = reader.read<Address>();
    const Address field = address + eh_frame.size() + 2 * sizeof(std::uint32_t);
    // A linker leaves 0 or -1 for a function that it has discarded.
    if (common == new_offsets.end() || !reader.ok() || start == 0 || field - start > INT32_MAX ||
        size > INT32_MAX)
      return;
    append(word(eh_frame.size() + sizeof(std::uint32_t) - common->second) + word(start - field) + word(size) +
           '\0' + std::string(reader.rest()));
  });
  return eh_frame;
}

}  // namespace stackshot
