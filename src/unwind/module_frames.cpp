#include "stackshot/unwind/module_frames.hpp"

#include "stackshot/modules/debug_files.hpp"
#include "stackshot/modules/debug_sections.hpp"
#include "stackshot/support/verbose.hpp"
#include "stackshot/unwind/function_code.hpp"

namespace stackshot {
namespace {

std::unique_ptr<FrameTable> table_in(const ElfFile& file, const LoadedModule& module) {
  DebugSections sections(file);
  const std::string_view entries = sections.get(".debug_frame");
  if (entries.empty()) return nullptr;
  log_decision("{}: frames that .eh_frame lacks are read from .debug_frame", module.path);
  return std::make_unique<FrameTable>(*module.elf, entries);
}

}  // namespace

ModuleFrames::ModuleFrames(const LoadedModule& module, const SymbolOptions& options)
    : module_(&module),
      options_(&options),
      table_(module.elf ? std::make_unique<FrameTable>(*module.elf) : nullptr),
      inference_(module.function.empty() ? std::nullopt : std::optional<Address>(0)) {
  if (module.elf && GoRuntime::is_in(*module.elf)) go_.emplace(*module.elf);
}

CallSites& ModuleFrames::call_sites() {
  return call_sites_ ? *call_sites_ : call_sites_.emplace(*module_->elf, *table_);
}

arch::RegisterSet ModuleFrames::registers_written_around(Address address) {
  if (!table_) return ~arch::RegisterSet{0};
  // Without a table the walk has followed the code, and has forgotten what that changes.
  const auto function = table_->function_at(address);
  if (!function) return 0;
  const auto [known, is_new] = written_.try_emplace(function->start);
  if (is_new) known->second = registers_written(*module_->elf, *function);
  return known->second;
}

FrameTable* ModuleFrames::debug_table() {
  if (debug_table_) return debug_table_->get();
  auto& table = debug_table_.emplace();
  if (!module_->elf) return nullptr;
  table = table_in(*module_->elf, *module_);
  if (table || !module_->path.starts_with('/')) return table.get();
  // Sampling must never wait for the network.
  SymbolOptions local = *options_;
  local.debuginfod = false;
  if (const auto separate = find_debug_files(*module_, local).separate) table = table_in(*separate, *module_);
  return table.get();
}

}  // namespace stackshot
