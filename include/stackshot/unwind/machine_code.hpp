#pragma once

#include <string>
#include <unordered_map>

#include "stackshot/arch/code.hpp"
#include "stackshot/arch/instruction.hpp"
#include "stackshot/modules/module_finder.hpp"

namespace stackshot {

/// Code that is in no file, read from a process a page at a time. It can change, so this serves one walk.
class LiveCode {
 public:
  explicit LiveCode(const ProcessView& process) : process_(&process) {}

  /// Enough for an instruction, unless memory ends.
  std::string_view from(Address address);

 private:
  const ProcessView* process_;
  std::unordered_map<Address, std::string> pages_;
};

/// A module's code, at the module's own addresses.
class MachineCode {
 public:
  explicit MachineCode(const ElfFile& elf) : elf_(&elf) {}
  MachineCode(const PlacedModule& placed, LiveCode& live)
      : elf_(placed.module->elf.get()), live_(&live), bias_(placed.bias) {}

  /// Null for code that has no file.
  const ElfFile* elf() const { return elf_; }
  std::string_view from(Address address) const {
    return elf_ != nullptr ? elf_->loaded_from(address) : live_->from(address + bias_);
  }
  std::optional<arch::Instruction> at(Address address) const { return arch::decode(from(address), address); }
  std::optional<arch::Call> call_ending_at(Address address) const;

 private:
  const ElfFile* elf_;
  LiveCode* live_ = nullptr;
  Address bias_ = 0;
};

}  // namespace stackshot
