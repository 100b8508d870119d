#pragma once

// Where a runtime keeps its state, by the names of ELF symbols.

#include <functional>
#include <optional>
#include <string_view>

#include "stackshot/modules/module_finder.hpp"

namespace stackshot {

struct ElfSymbol {
  AddressRange range;  // As the file numbers it. For a thread-local variable, within the module's block.
  bool is_thread_local = false;
  bool is_function = false;
  bool is_global = false;
};

/// A function or variable that the file defines and exports. Quick enough to ask of every module.
std::optional<ElfSymbol> exported_symbol(const ElfFile& elf, std::string_view name);

/// Shows each defined symbol, exported or not, to `visit` until that gives false.
void visit_symbols(const ElfFile& elf, const std::function<bool(std::string_view, const ElfSymbol&)>& visit);

/// The first defined symbol with such a name, exported or not. It reads every symbol.
std::optional<ElfSymbol> search_symbols(const ElfFile& elf,
                                        const std::function<bool(std::string_view)>& is_it);

/// The address in the process of a variable that a module exports. That is in the program instead where the
/// linker has given the program a copy, which the module then uses too.
std::optional<Address> exported_variable(const PlacedModule& placed, const ProcessView& process,
                                         std::string_view name);

}  // namespace stackshot
