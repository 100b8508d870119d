#include "stackshot/modules/symbol_table.hpp"

#include <elf.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "stackshot/arch/code.hpp"
#include "stackshot/support/ranges.hpp"

namespace stackshot {
namespace {

struct RawTable {
  std::string_view entries;
  std::string_view strings;

  std::string_view name_of(const Elf64_Sym& symbol) const {
    const std::string_view name = ByteReader(slice(strings, symbol.st_name)).c_string();
    return name.substr(0, name.find('@'));
  }
};

const Section* section_numbered(const ElfFile& elf, std::size_t index) {
  return index >= 1 && index <= elf.sections().size() ? &elf.sections()[index - 1] : nullptr;
}

RawTable table_in(const ElfFile& elf, const Section* section) {
  const Section* strings = section != nullptr ? section_numbered(elf, section->link) : nullptr;
  return strings != nullptr ? RawTable{section->bytes, strings->bytes} : RawTable{};
}

/// One past the last symbol that a GNU hash table reaches. The layout is that of glibc's _dl_setup_hash.
std::uint64_t count_in_gnu_hash(std::string_view table) {
  ByteReader reader(table);
  const auto buckets = reader.read<std::uint32_t>();
  const auto first = reader.read<std::uint32_t>();
  const std::uint64_t filter_words = reader.read<std::uint32_t>();
  reader.take(sizeof(std::uint32_t) + filter_words * sizeof(Address));
  std::uint64_t last = 0;
  for (std::uint32_t at = 0; at < buckets && reader.ok(); ++at)
    last = std::max<std::uint64_t>(last, reader.read<std::uint32_t>());
  if (last < first) return first;
  reader.take((last - first) * sizeof(std::uint32_t));
  while (reader.ok() && (reader.read<std::uint32_t>() & 1) == 0) ++last;
  return last + 1;
}

/// For a file with no section headers, such as one read back from memory.
RawTable table_in_dynamic_segment(const ElfFile& elf) {
  const Segment* dynamic = elf.segment(PT_DYNAMIC);
  if (dynamic == nullptr) return {};
  std::map<Elf64_Sxword, Address> values;
  for (ByteReader reader(dynamic->bytes); !reader.rest().empty();) {
    const auto entry = reader.read<Elf64_Dyn>();
    values[entry.d_tag] = entry.d_un.d_ptr;
  }
  const auto bytes_of = [&](Elf64_Sxword tag) {
    return values.contains(tag) ? elf.loaded_from(values[tag]) : std::string_view();
  };
  const std::uint64_t count = values.contains(DT_HASH)
                                  ? value_at<std::uint32_t>(bytes_of(DT_HASH), 4).value_or(0)
                                  : count_in_gnu_hash(bytes_of(DT_GNU_HASH));
  return {bytes_of(DT_SYMTAB).substr(0, count * sizeof(Elf64_Sym)), bytes_of(DT_STRTAB)};
}

/// `is_whole` tables name every function, so one without a size, as in assembly, ends where the next starts.
void add_functions(const ElfFile& elf, const RawTable& table, bool is_whole, std::vector<Symbol>& symbols,
                   std::vector<Symbol>& unsized) {
  for (ByteReader reader(table.entries); !reader.rest().empty();) {
    const auto entry = reader.read<Elf64_Sym>();
    const unsigned type = ELF64_ST_TYPE(entry.st_info);
    const Section* section = section_numbered(elf, entry.st_shndx);
    const bool in_code =
        section != nullptr && section->executable && section->range().contains(entry.st_value);
    const bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC || (type == STT_NOTYPE && in_code);
    if (!is_function || entry.st_shndx == SHN_UNDEF || entry.st_name == 0) continue;
    // On Arm, $x and $d mark where code and data start.
    if (type == STT_NOTYPE && table.name_of(entry).starts_with('$')) continue;
    Symbol symbol{{entry.st_value, entry.st_value + entry.st_size},
                  table.name_of(entry),
                  ELF64_ST_BIND(entry.st_info) != STB_LOCAL,
                  ELF64_ST_BIND(entry.st_info) == STB_WEAK};
    if (entry.st_size > 0) {
      symbols.push_back(symbol);
    } else if (is_whole && in_code) {
      symbol.range.end = section->range().end;
      unsized.push_back(symbol);
    }
  }
}

Address start(const Symbol& symbol) { return symbol.range.start; }

/// Orders by address, and keeps the best of the names for each. Gives all the names of those with several.
std::vector<Symbol> sort_and_choose(std::vector<Symbol>& symbols) {
  const auto preference = [](const Symbol& symbol) {
    return std::tuple(!symbol.is_exported, symbol.name.find_first_not_of('_'), symbol.name.size(),
                      symbol.name);
  };
  std::ranges::sort(symbols, [&](const Symbol& left, const Symbol& right) {
    return start(left) != start(right) ? start(left) < start(right) : preference(left) < preference(right);
  });
  const auto same_start = [&](const Symbol& left, const Symbol& right) {
    return start(left) == start(right);
  };
  std::vector<Symbol> synonyms;
  for (std::size_t at = 1; at < symbols.size(); ++at) {
    if (!same_start(symbols[at - 1], symbols[at]) || symbols[at - 1].name == symbols[at].name) continue;
    if (synonyms.empty() || !same_start(synonyms.back(), symbols[at])) synonyms.push_back(symbols[at - 1]);
    synonyms.push_back(symbols[at]);
  }
  symbols.erase(std::unique(symbols.begin(), symbols.end(), same_start), symbols.end());
  return synonyms;
}

}  // namespace

SymbolTable::SymbolTable(const std::vector<const ElfFile*>& files) {
  std::vector<Symbol> unsized;
  for (const ElfFile* elf : files) {
    if (elf->sections().empty())
      add_functions(*elf, table_in_dynamic_segment(*elf), false, symbols_, unsized);
    for (const Section& section : elf->sections()) {
      if (section.type != SHT_SYMTAB && section.type != SHT_DYNSYM) continue;
      add_functions(*elf, table_in(*elf, &section), section.type == SHT_SYMTAB, symbols_, unsized);
    }
  }
  synonyms_ = sort_and_choose(symbols_);
  // A label inside a function is not a function.
  std::erase_if(unsized, [&](const Symbol& label) { return find(label.range.start) != nullptr; });
  if (unsized.empty()) return;
  symbols_.insert(symbols_.end(), unsized.begin(), unsized.end());
  sort_and_choose(symbols_);
}

const Symbol* SymbolTable::find(Address address) const { return find_by_range(symbols_, address); }

const Symbol* SymbolTable::named(std::string_view name) const {
  for (const std::vector<Symbol>* list : {&symbols_, &synonyms_}) {
    if (const auto found = std::ranges::find(*list, name, &Symbol::name); found != list->end())
      return &*found;
  }
  return nullptr;
}

std::span<const Symbol> SymbolTable::names_at(Address address) const {
  return {std::ranges::lower_bound(synonyms_, address, {}, start),
          std::ranges::upper_bound(synonyms_, address, {}, start)};
}

std::string_view plt_target(const ElfFile& elf, Address address) {
  const Section* stubs = elf.plt_at(address);
  const auto slot = stubs != nullptr ? arch::plt_slot(stubs->bytes, stubs->address, address) : std::nullopt;
  if (!slot) return {};
  for (const Section& section : elf.sections()) {
    if (section.type != SHT_RELA) continue;
    for (ByteReader reader(section.bytes); !reader.rest().empty();) {
      const auto relocation = reader.read<Elf64_Rela>();
      if (relocation.r_offset != *slot) continue;
      const RawTable table = table_in(elf, section_numbered(elf, section.link));
      const auto symbol =
          value_at<Elf64_Sym>(table.entries, ELF64_R_SYM(relocation.r_info) * sizeof(Elf64_Sym));
      return symbol ? table.name_of(*symbol) : std::string_view();
    }
  }
  return {};
}

}  // namespace stackshot
