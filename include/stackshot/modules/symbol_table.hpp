#pragma once

#include <string>
#include <vector>

#include "stackshot/modules/elf_file.hpp"

namespace stackshot {

struct Symbol {
  AddressRange range;
  std::string_view name;
  bool is_exported = false;
};

/// The functions that ELF symbols name, from a module and its separate debug files.
class SymbolTable {
 public:
  /// The files outlive the table.
  explicit SymbolTable(const std::vector<const ElfFile*>& files);

  /// Of several names for one function, the one that callers write. Never a neighbour's name.
  const Symbol* find(Address address) const;

 private:
  std::vector<Symbol> symbols_;
};

/// The symbol that the PLT stub at an address leads to, or nothing.
std::string_view plt_target(const ElfFile& elf, Address address);

}  // namespace stackshot
