// The dynamic linker lists the program, what was preloaded and all that those need. dlopen adds to the end.

#include "stackshot/modules/link_map.hpp"

#include <elf.h>

#include <algorithm>
#include <map>

#include "stackshot/arch/registers.hpp"
#include "stackshot/modules/memory_image.hpp"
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

std::string dynamic_section_of(const ProcessView& process, const Mapping& first) {
  const auto [bias, segments] = headers_in_memory(process, first.range.start);
  const auto dynamic = std::ranges::find(segments, Elf64_Word{PT_DYNAMIC}, &Elf64_Phdr::p_type);
  return dynamic == segments.end() ? "" : memory_from(process, bias + dynamic->p_vaddr);
}

bool has_tag(std::string_view pairs, std::int64_t tag) { return !values_tagged(pairs, tag).empty(); }

/// The kernel loads an interpreter for every dynamic program (AT_BASE in getauxval(3)), but none for ld.so.
bool has_interpreter(const ProcessView& process) {
  return value_tagged(process.auxiliary_vector(), AT_BASE) != 0;
}

struct Program {
  std::string path;  // Empty while ld.so has yet to map it.
  std::string dynamic_section;
};

/// Linkers give DT_DEBUG to programs alone (System V gABI, "Dynamic Section").
Program find_program(const ProcessView& process, const std::vector<Mapping>& all) {
  Program started{process.program_path()};
  const auto first = std::ranges::find(all, started.path, &Mapping::path);
  if (first != all.end()) started.dynamic_section = dynamic_section_of(process, *first);
  if (started.dynamic_section.empty() || has_tag(started.dynamic_section, DT_DEBUG) ||
      has_interpreter(process))
    return started;
  for (const Mapping& mapping : all) {
    if (mapping.inode == 0 || mapping.offset != 0) continue;
    if (std::string dynamic = dynamic_section_of(process, mapping); has_tag(dynamic, DT_DEBUG))
      return {mapping.path, std::move(dynamic)};
  }
  return has_tag(started.dynamic_section, DT_SONAME) ? Program() : started;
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

std::string true_program_path(const ProcessView& process) {
  const std::string path = has_interpreter(process) ? "" : find_program(process, process.mappings()).path;
  return path.empty() ? process.program_path() : path;
}

bool is_program(const ProcessView& process, const Mapping& mapping, const std::vector<Mapping>& all) {
  return mapping.path ==
         (has_interpreter(process) ? process.program_path() : find_program(process, all).path);
}

bool is_loaded_with_program(const ProcessView& process, Address bias, const std::vector<Mapping>& all) {
  const Address list_head = value_tagged(find_program(process, all).dynamic_section, DT_DEBUG);
  std::vector<Link> links;
  std::map<std::string, std::size_t> first_named;
  for (Address at = value_in<ListHead>(process, list_head).first; at != 0 && links.size() < kMostModules;
       at = links.back().next) {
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
