#pragma once

// What a Go program's .debug_frame does not say: src/cmd/compile/abi-internal.md and src/runtime/HACKING.md
// in Go's source.

#include "stackshot/modules/symbol_table.hpp"

namespace stackshot {

/// Go's functions preserve no register. And its scheduler runs on stacks of its own, above whose first frame
/// lies only what earlier calls have left.
class GoRuntime {
 public:
  enum class Call { plain, starts_stack, switches_stack };

  static bool is_in(const ElfFile& elf) { return elf.section(".go.buildinfo") != nullptr; }
  explicit GoRuntime(const ElfFile& elf) : symbols_({&elf}) {}

  Call call_at(Address address) const;

 private:
  SymbolTable symbols_;
};

}  // namespace stackshot
