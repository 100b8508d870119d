#pragma once

#include <map>
#include <string>
#include <vector>

#include "stackshot/modules/symbol_table.hpp"
#include "stackshot/unwind/frame_table.hpp"

namespace stackshot {

/// The direct calls of a function in one module's code. Each function costs one search of all that code.
class CallSites {
 public:
  struct Ways {
    std::vector<Address> entries;  // The function itself, and those that end in a jump to it.
    std::vector<Address> returns;  // Of the calls of any of those.
  };

  /// Both outlive this.
  CallSites(const ElfFile& elf, FrameTable& table) : elf_(&elf), table_(&table) {}

  const Ways& to(Address function);
  /// Through the module's PLT.
  const Ways& to_import(std::string_view name);
  /// A quick test, which spares most modules the rest.
  static bool may_import(const ElfFile& elf, std::string_view name);

  /// Those by which other modules may know a function.
  std::vector<std::string_view> names_of(Address function);

 private:
  Ways search(std::vector<Address> entries);

  const ElfFile* elf_;
  FrameTable* table_;
  std::optional<SymbolTable> symbols_;
  std::map<Address, Ways> own_;
  std::map<std::string, Ways, std::less<>> imported_;
};

}  // namespace stackshot
