#pragma once

#include <memory>

#include "stackshot/modules/symbol_table.hpp"
#include "stackshot/values/frame_rules.hpp"
#include "stackshot/values/types.hpp"

namespace stackshot::values {

/// The facts on one module's code. It shares no handle with the Symbolizer, which runs on another thread.
class ModuleCode {
 public:
  /// The module has DWARF among these files. It outlives every call.
  ModuleCode(const LoadedModule& module, DebugFiles files, SymbolOptions options);

  /// False once a file has been overwritten in place. Nothing else may be asked then.
  bool is_intact() const;

  /// Null where the address is in no known function. Valid until make_room().
  const CodeFacts* facts_at(Address address, bool is_call);
  /// Keeps a sampler that runs for weeks from growing.
  void make_room();

 private:
  const FunctionFacts& facts_of(Dwarf_Die function);
  bool may_jump_to(Address start, Dwarf_Die function, int depth);
  void mark_progress(Scope& scope, const CodeFacts& code);
  bool is_own(Dwarf_Die scope);
  std::vector<Parameter> parameters_of(Dwarf_Die scope);
  const SymbolTable& symbols();

  const LoadedModule& module_;
  DebugFiles files_;
  SymbolOptions options_;
  Units units_;
  Types types_{units_};
  FrameRules rules_;
  std::optional<SymbolTable> symbols_;
  std::map<std::string, bool> own_files_;
  std::map<const void*, FunctionFacts> functions_;
  std::map<std::pair<Address, bool>, CodeFacts> addresses_;
};

}  // namespace stackshot::values
