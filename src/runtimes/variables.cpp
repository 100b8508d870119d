#include "stackshot/runtimes/variables.hpp"

#include <elf.h>

#include <algorithm>

#include "stackshot/arch/registers.hpp"

namespace stackshot {
namespace {

const Section* section_of_type(const ElfFile& elf, std::uint32_t type) {
  const auto found = std::ranges::find(elf.sections(), type, &Section::type);
  return found == elf.sections().end() ? nullptr : &*found;
}

/// A symbol table with its strings (System V gABI, chapter 4, "Symbol Table").
class Table {
 public:
  Table(const ElfFile& elf, std::uint32_t type) {
    const Section* symbols = section_of_type(elf, type);
    if (symbols == nullptr || symbols->link < 1 || symbols->link > elf.sections().size()) return;
    entries_ = symbols->bytes;
    strings_ = elf.sections()[symbols->link - 1].bytes;
  }

  std::uint64_t size() const { return entries_.size() / sizeof(Elf64_Sym); }

  /// Empty unless the file defines that symbol.
  std::string_view name(std::uint64_t index) const {
    const Elf64_Sym symbol = entry(index);
    return symbol.st_shndx == SHN_UNDEF ? "" : ByteReader(slice(strings_, symbol.st_name)).c_string();
  }

  ElfSymbol symbol(std::uint64_t index) const {
    const Elf64_Sym symbol = entry(index);
    return {{symbol.st_value, symbol.st_value + symbol.st_size},
            ELF64_ST_TYPE(symbol.st_info) == STT_TLS,
            ELF64_ST_TYPE(symbol.st_info) == STT_FUNC,
            ELF64_ST_BIND(symbol.st_info) != STB_LOCAL};
  }

 private:
  Elf64_Sym entry(std::uint64_t index) const {
    return value_at<Elf64_Sym>(entries_, index * sizeof(Elf64_Sym)).value_or(Elf64_Sym{});
  }

  std::string_view entries_;
  std::string_view strings_;
};

/// The indexes of the dynamic symbols that may have a name: its chain in the GNU hash table, or else all.
AddressRange candidates(const ElfFile& elf, const Table& table, std::string_view name) {
  const Section* section = section_of_type(elf, SHT_GNU_HASH);
  if (section == nullptr) return {0, table.size()};
  std::uint32_t hash = 5381;
  for (const char letter : name) hash = hash * 33 + static_cast<unsigned char>(letter);
  const auto word = [&](std::uint64_t index) -> std::uint64_t {
    return value_at<std::uint32_t>(section->bytes, index * sizeof(std::uint32_t)).value_or(1);
  };
  const std::uint64_t buckets = word(0);
  const std::uint64_t first_hashed = word(1);
  const std::uint64_t first_bucket = 4 + 2 * word(2);
  const std::uint64_t first = buckets == 0 ? 0 : word(first_bucket + hash % buckets);
  if (first == 0 || first < first_hashed) return {};
  std::uint64_t last = first;
  while ((word(first_bucket + buckets + last - first_hashed) & 1) == 0) ++last;
  return {first, last + 1};
}

std::optional<std::uint64_t> exported_index(const ElfFile& elf, const Table& table, std::string_view name) {
  const AddressRange indexes = candidates(elf, table, name);
  for (std::uint64_t index = indexes.start; index < indexes.end; ++index) {
    if (table.name(index) == name) return index;
  }
  return std::nullopt;
}

}  // namespace

std::optional<ElfSymbol> exported_symbol(const ElfFile& elf, std::string_view name) {
  const Table table(elf, SHT_DYNSYM);
  const auto index = exported_index(elf, table, name);
  return index ? std::optional(table.symbol(*index)) : std::nullopt;
}

void visit_symbols(const ElfFile& elf, const std::function<bool(std::string_view, const ElfSymbol&)>& visit) {
  for (const Table& table : {Table(elf, SHT_DYNSYM), Table(elf, SHT_SYMTAB)}) {
    for (std::uint64_t index = 0; index < table.size(); ++index) {
      const std::string_view name = table.name(index);
      if (!name.empty() && !visit(name, table.symbol(index))) return;
    }
  }
}

std::optional<ElfSymbol> search_symbols(const ElfFile& elf,
                                        const std::function<bool(std::string_view)>& is_it) {
  std::optional<ElfSymbol> found;
  visit_symbols(elf, [&](std::string_view name, const ElfSymbol& symbol) {
    if (is_it(name)) found = symbol;
    return !found;
  });
  return found;
}

std::optional<Address> exported_variable(const PlacedModule& placed, const ProcessView& process,
                                         std::string_view name) {
  const ElfFile& elf = *placed.module->elf;
  const Table table(elf, SHT_DYNSYM);
  const auto index = exported_index(elf, table, name);
  if (!index) return std::nullopt;
  // The module's slot in its global offset table says which copy it uses.
  for (const Section& section : elf.sections()) {
    if (section.type != SHT_RELA) continue;
    const std::uint64_t wanted = ELF64_R_INFO(*index, arch::kAddressRelocation);
    for (std::size_t at = 0; const auto relocation = value_at<Elf64_Rela>(section.bytes, at);
         at += sizeof(Elf64_Rela)) {
      if (relocation->r_info != wanted) continue;
      if (const Address bound = process.value<Address>(placed.bias + relocation->r_offset).value_or(0))
        return bound;
    }
  }
  return placed.bias + table.symbol(*index).range.start;
}

}  // namespace stackshot
