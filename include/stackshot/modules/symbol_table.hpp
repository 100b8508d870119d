#pragma once

#include <span>
#include <string>
#include <vector>

#include "stackshot/modules/elf_file.hpp"

namespace stackshot {

struct Symbol {
  AddressRange range;
  std::string_view name;
  bool is_exported = false;
  bool is_weak = false;
};

/// The functions that ELF symbols name, from a module and its separate debug files.
class SymbolTable {
 public:
  /// The files outlive the table.
  explicit SymbolTable(const std::vector<const ElfFile*>& files);

  /// Of several names for one function, the one that callers write. Never a neighbour's name.
  const Symbol* find(Address address) const;
  /// The function with this name, by a search of them all.
  const Symbol* named(std::string_view name) const;

  /// Every name of the function that starts at an address, where it has several. The best comes first.
  std::span<const Symbol> names_at(Address address) const;

 private:
  std::vector<Symbol> symbols_;
  std::vector<Symbol> synonyms_;
};

/// The symbol that the PLT stub at an address leads to, or nothing.
std::string_view plt_target(const ElfFile& elf, Address address);

}  // namespace stackshot
