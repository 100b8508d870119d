#include "stackshot/symbols/module_symbols.hpp"

#include "stackshot/symbols/demangle.hpp"

namespace stackshot {

ModuleSymbols::ModuleSymbols(const LoadedModule& module, const SymbolOptions& options)
    : elf_(*module.elf), files_(find_debug_files(module, options)) {}

std::vector<SourceFrame> ModuleSymbols::frames_at(Address address) {
  std::vector<SourceFrame> frames;
  if (!debug_info_ && has_lines()) debug_info_.emplace(dwarf_file(), files_.shared.get());
  if (debug_info_) frames = debug_info_->frames_at(address);
  if (frames.empty()) frames.emplace_back();
  const std::string defined_as = frames.back().name;
  name_by_symbols(frames.back(), address);
  // gcc can split a function and inline one half back into the other.
  for (SourceFrame& frame : frames) {
    if (frame.name == defined_as) frame.name = frames.back().name;
  }
  return frames;
}

void ModuleSymbols::name_by_symbols(SourceFrame& outermost, Address address) {
  // glibc defines `read` as `__libc_read`, and exports the name that callers know.
  const bool may_be_alias =
      outermost.name.starts_with('_') && outermost.name.find_first_of(":(") == std::string::npos;
  if (!outermost.name.empty() && !may_be_alias) return;
  const auto readable = [](std::string_view symbol) {
    return demangle(symbol).value_or(std::string(symbol));
  };

  if (const Symbol* symbol = symbol_table().find(address)) {
    if (may_be_alias && !symbol->is_exported) return;
    outermost.symbol = symbol->name;
    outermost.name = readable(symbol->name);
  } else if (const std::string_view target = plt_target(elf_, address); !target.empty()) {
    outermost.name = readable(target) + "@plt";
  } else if (!may_be_alias) {
    if (!frame_table_) frame_table_.emplace(elf_);
    outermost.nameless_start = frame_table_->function_at(address).value_or(AddressRange{address}).start;
  }
}

const SymbolTable& ModuleSymbols::symbol_table() {
  if (!symbol_table_) {
    std::vector files = {&elf_};
    if (files_.separate) files.push_back(files_.separate.get());
    if (files_.mini) files.push_back(files_.mini.get());
    symbol_table_.emplace(files);
  }
  return *symbol_table_;
}

}  // namespace stackshot
