#pragma once

#include <memory>

#include "stackshot/modules/elf_file.hpp"
#include "stackshot/values/code_facts.hpp"

namespace stackshot::values {

/// How a module's unwind table finds each frame's address, which tells a function's body from its prologue
/// and its epilogues.
class FrameRules {
 public:
  /// The file outlives this object.
  explicit FrameRules(const ElfFile& file);

  /// `end` is set to where the next rule starts. Nothing where the table has none.
  std::optional<FrameRule> at(Address address, Address& end);
  FrameRule of_body(const std::vector<AddressRange>& function);

 private:
  std::unique_ptr<Elf, int (*)(Elf*)> elf_;
  std::unique_ptr<Dwarf_CFI, int (*)(Dwarf_CFI*)> table_;
};

}  // namespace stackshot::values
