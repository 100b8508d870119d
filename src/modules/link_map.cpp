// The dynamic linker lists the program, what was preloaded and all that those need. dlopen adds to the end.

#include "stackshot/modules/link_map.hpp"

#include <elf.h>

#include <algorithm>
#include <map>

#include "stackshot/arch/registers.hpp"
#include "stackshot/support/files.hpp"

namespace stackshot {
namespace {

/// Bounds a list that loops.
constexpr std::size_t kMostModules = 4096;

/// The public start of the linker's `link_map`, with the other process's pointers as numbers.
struct Link {
  Address bias;
  Address path;
  Address dynamic_section;
  Address next;
};

/// The same for `r_debug`.
struct ListHead {
  std::uint64_t version;
  Address first;
};

template <typename Value>
Value value_in(const ProcessView& process, Address address) {
  return value_at<Value>(process.memory(address, sizeof(Value)), 0).value_or(Value{});
}

/// For something short and of unknown size, which may end where readable memory does.
std::string memory_from(const ProcessView& process, Address address) {
  const std::string first = process.memory(address, arch::kPageSize - address % arch::kPageSize);
  return first + process.memory(address + first.size(), arch::kPageSize);
}

std::string file_name_at(const ProcessView& process, Address address) {
  return std::string(base_name(ByteReader(memory_from(process, address)).c_string()));
}

/// The auxiliary vector and a dynamic section are both pairs of a tag and a value, up to a tag of zero.
std::vector<Address> values_tagged(std::string_view pairs, std::int64_t tag) {
  std::vector<Address> values;
  ByteReader reader(pairs);
  for (Elf64_Dyn pair; (pair = reader.read<Elf64_Dyn>()).d_tag != 0;) {
    if (pair.d_tag == tag) values.push_back(pair.d_un.d_val);
  }
  return values;
}

Address value_tagged(std::string_view pairs, std::int64_t tag) {
  const std::vector<Address> values = values_tagged(pairs, tag);
  return values.empty() ? 0 : values[0];
}

Address list_head_of(const ProcessView& process) {
  const std::string auxiliary = process.auxiliary_vector();
  const Address table = value_tagged(auxiliary, AT_PHDR);
  const auto count = static_cast<Elf64_Half>(value_tagged(auxiliary, AT_PHNUM));
  const std::string segments = process.memory(table, count * sizeof(Elf64_Phdr));
  std::map<Elf64_Word, Address> addresses;
  for (ByteReader reader(segments); !reader.rest().empty();) {
    const auto segment = reader.read<Elf64_Phdr>();
    addresses[segment.p_type] = segment.p_vaddr;
  }
  if (!addresses.contains(PT_PHDR) || !addresses.contains(PT_DYNAMIC)) return 0;
  return value_tagged(memory_from(process, table - addresses[PT_PHDR] + addresses[PT_DYNAMIC]), DT_DEBUG);
}

std::vector<std::string> needed_by(const ProcessView& process, const Link& link) {
  const std::string dynamic = memory_from(process, link.dynamic_section);
  // glibc adds the bias to this pointer, and musl does not.
  const Address strings = value_tagged(dynamic, DT_STRTAB);
  std::vector<std::string> names;
  for (const Address offset : values_tagged(dynamic, DT_NEEDED)) {
    names.push_back(file_name_at(process, strings + (strings < link.bias ? link.bias : 0) + offset));
  }
  return names;
}

}  // namespace

bool is_loaded_with_program(const ProcessView& process, Address bias) {
  std::vector<Link> links;
  std::map<std::string, std::size_t> first_named;
  for (Address at = value_in<ListHead>(process, list_head_of(process)).first;
       at != 0 && links.size() < kMostModules; at = links.back().next) {
    links.push_back(value_in<Link>(process, at));
    first_named.try_emplace(file_name_at(process, links.back().path), links.size() - 1);
  }
  const auto asked = static_cast<std::size_t>(std::ranges::find(links, bias, &Link::bias) - links.begin());
  if (asked == links.size()) return false;

  // A module that is needed from the start shows that all before it were there from the start too.
  std::size_t last_from_start = 0;
  for (std::size_t at = 0; at <= last_from_start && last_from_start < asked; ++at) {
    for (const std::string& name : needed_by(process, links[at])) {
      if (const auto found = first_named.find(name); found != first_named.end())
        last_from_start = std::max(last_from_start, found->second);
    }
  }
  return asked <= last_from_start;
}

}  // namespace stackshot
