#pragma once

#include <memory>
#include <unordered_map>

#include "stackshot/modules/symbol_options.hpp"
#include "stackshot/unwind/call_sites.hpp"
#include "stackshot/unwind/frame_table.hpp"
#include "stackshot/unwind/go_runtime.hpp"
#include "stackshot/unwind/inference.hpp"

namespace stackshot {

/// All that tells how one module's frames are laid out: its tables, and what its code shows.
class ModuleFrames {
 public:
  /// Both outlive any use of this.
  ModuleFrames(const LoadedModule& module, const SymbolOptions& options);

  /// Its .eh_frame. Null for a module with no ELF file.
  FrameTable* table() { return table_.get(); }
  /// Its .debug_frame, or that of its debug file, which is looked for at the first call. Null if it has none.
  FrameTable* debug_table();
  /// Null for a module that is not Go's.
  const GoRuntime* go() const { return go_ ? &*go_ : nullptr; }
  Inference& inference() { return inference_; }
  /// Only for a module with an ELF file.
  CallSites& call_sites();
  /// The registers that the function around an address has an instruction to change, and may not describe in
  /// a table. All, for code with no file.
  arch::RegisterSet registers_written_around(Address address);

 private:
  const LoadedModule* module_;
  const SymbolOptions* options_;
  std::unique_ptr<FrameTable> table_;
  std::optional<std::unique_ptr<FrameTable>> debug_table_;
  std::optional<GoRuntime> go_;
  Inference inference_;
  std::optional<CallSites> call_sites_;
  std::unordered_map<Address, arch::RegisterSet> written_;  // By function.
};

}  // namespace stackshot
