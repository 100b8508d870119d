#include "stackshot/symbols/module_symbols.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "stackshot/debuginfo/demangle.hpp"

namespace stackshot {
namespace {

constexpr std::string_view kServerNote = "debuginfod was given up on";
constexpr std::string_view kNamesOnlyNote =
    "It was saved without lines, so as not to slow a job that fills every processor. `stackshot symbolize` "
    "adds them.";

std::string unreadable_note_start(const std::string& module_path) {
  return fmt::format("Debug information of {} cannot be read", module_path);
}

/// gold, lld and mold can, and each signs its output. GNU ld cannot.
bool linker_can_fold(const ElfFile& file) {
  const Section* comment = file.section(".comment");
  const auto names = [&](std::string_view linker) {
    return comment != nullptr && comment->bytes.find(linker) != std::string_view::npos;
  };
  return names("LLD") || names("mold") || file.section(".note.gnu.gold-version") != nullptr;
}

/// As the C library's many names for one function are, and a destructor that only runs its base's.
bool looks_like_alias(const Symbol& symbol) {
  const auto demangled = demangle(symbol.name);
  return demangled ? demangled->find("::~") != std::string::npos
                   : symbol.is_weak || symbol.name.starts_with('_');
}

}  // namespace

ModuleSymbols::ModuleSymbols(const LoadedModule& module, SymbolOptions options)
    : module_(module),
      options_(std::move(options)),
      files_(options_.debug_info ? find_debug_files(module, options_) : DebugFiles()),
      linker_can_fold_(linker_can_fold(files_.with_dwarf(module))) {}

std::vector<SourceFrame> ModuleSymbols::frames_at(Address address) {
  std::vector<SourceFrame> frames;
  if (DebugInfo* dwarf = debug_info()) frames = dwarf->frames_at(address);
  if (frames.empty()) frames.emplace_back();
  const std::string defined_as = frames.back().name;
  name_by_symbols(frames.back(), address);
  // gcc can split a function and inline one half back into the other.
  for (SourceFrame& frame : frames) {
    if (frame.name == defined_as) frame.name = frames.back().name;
  }
  restore_scope(frames.back(), address);
  for (SourceFrame& frame : frames) cython_.restore(frame);
  return frames;
}

void ModuleSymbols::name_by_symbols(SourceFrame& outermost, Address address) {
  // glibc defines `read` as `__libc_read`, and exports the name that callers know.
  const bool may_be_alias =
      outermost.name.starts_with('_') && outermost.name.find_first_of(":(") == std::string::npos;
  if (!outermost.name.empty() && !may_be_alias) return;

  if (const Symbol* symbol = symbol_table().find(address)) {
    if (may_be_alias && !symbol->is_exported) return;
    outermost.symbol = symbol->name;
    // flang's symbol for any main program gets gfortran's.
    outermost.name = symbol->name == "_QQmain" ? "MAIN__" : readable(symbol->name);
  } else if (const std::string_view target = plt_target(*module_.elf, address); !target.empty()) {
    outermost.name = readable(target) + "@plt";
  } else if (!may_be_alias) {
    outermost.nameless_start = frame_table().function_at(address).value_or(AddressRange{address}).start;
  }
}

/// -gline-tables-only and -g1 leave out classes and namespaces, which the symbol still has.
void ModuleSymbols::restore_scope(SourceFrame& outermost, Address address) {
  const std::string bare = outermost.name.substr(0, outermost.name.find('<'));
  if (!outermost.symbol.empty() || bare.empty() || bare.find("::") != std::string::npos) return;
  const Symbol* best = symbol_table().find(address);
  if (best == nullptr) return;
  const std::span<const Symbol> synonyms = symbol_table().names_at(best->range.start);
  for (const Symbol& symbol : synonyms.empty() ? std::span(best, 1) : synonyms) {
    const std::string name = demangle(without_suffix(symbol.name)).value_or("");
    if (name.find(outermost.definition.is_known() ? "::" + bare : bare) == std::string::npos) continue;
    outermost.name = name;
    outermost.symbol = without_suffix(symbol.name);
    return;
  }
}

std::span<const std::string_view> ModuleSymbols::functions_sharing(Address address) {
  const Symbol* symbol = symbol_table().find(address);
  if (symbol == nullptr || symbol_table().names_at(symbol->range.start).empty()) return {};
  const auto [known, is_new] = sharers_.try_emplace(symbol->range.start);
  if (is_new) known->second = find_sharers(symbol->range.start);
  return known->second;
}

std::vector<std::string_view> ModuleSymbols::find_sharers(Address start) {
  std::vector<Symbol> candidates;
  std::set<std::string> names;
  for (const Symbol& symbol : symbol_table().names_at(start)) {
    if (!looks_like_alias(symbol) && names.insert(readable(without_suffix(symbol.name))).second)
      candidates.push_back(symbol);
  }
  if (candidates.size() < 2) return {};
  // A name that the source gave as an alias has no definition of its own.
  const bool has_definitions = frames_at(start).back().definition.is_known();
  std::vector<std::string_view> sharers;
  for (const Symbol& symbol : candidates) {
    if (demangle(symbol.name) ||
        (has_definitions ? !debug_info()->frames_as(symbol.name, start, linker_can_fold_).empty()
                         : linker_can_fold_ || !symbol.is_exported)) {
      sharers.push_back(symbol.name);
    }
  }
  if (sharers.size() < 2) return {};
  return sharers;
}

std::vector<SourceFrame> ModuleSymbols::frames_as(std::string_view symbol, Address address) {
  std::vector<SourceFrame> frames = frames_at(address);
  if (is_symbol_of(symbol, frames.back())) return frames;
  frames.clear();
  if (DebugInfo* dwarf = debug_info()) frames = dwarf->frames_as(symbol, address, linker_can_fold_);
  if (frames.empty()) frames.push_back({.name = readable(symbol), .symbol = std::string(symbol)});
  if (!frames.back().place.is_known()) frames.back().place = frames.back().definition;
  return frames;
}

SourceFrame ModuleSymbols::callee_at(Address address) {
  DebugInfo* dwarf = debug_info();
  return dwarf != nullptr ? dwarf->callee_at(address) : SourceFrame();
}

std::vector<std::string> ModuleSymbols::notes() const {
  if (!options_.debug_info) return {std::string(kNamesOnlyNote)};
  std::vector<std::string> problems;
  if (!files_.problem.empty()) problems.push_back(files_.problem);
  if (debug_info_)
    problems.insert(problems.end(), debug_info_->problems().begin(), debug_info_->problems().end());
  std::vector<std::string> notes;
  if (!problems.empty()) {
    notes.push_back(
        fmt::format("{}, so some lines are left out: {}{}. `stackshot symbolize` adds them once the right "
                    "files are at hand.",
                    unreadable_note_start(module_.path), problems[0],
                    problems.size() > 1 ? fmt::format(" (and {} more)", problems.size() - 1) : ""));
  }
  if (!files_.server_failure.empty()) {
    notes.push_back(fmt::format("{}: {}. `stackshot symbolize --debuginfod` asks again.", kServerNote,
                                files_.server_failure));
  }
  return notes;
}

DebugInfo* ModuleSymbols::debug_info() {
  if (!debug_info_ && has_lines()) debug_info_.emplace(module_, files_, options_);
  return debug_info_ ? &*debug_info_ : nullptr;
}

const SymbolTable& ModuleSymbols::symbol_table() {
  if (!symbol_table_) {
    std::vector<const ElfFile*> files = {module_.elf.get()};
    if (!files_.separate) mini_ = mini_debug_file(*module_.elf);
    if (files_.separate || mini_) files.push_back(files_.separate ? files_.separate.get() : mini_.get());
    symbol_table_.emplace(files);
  }
  return *symbol_table_;
}

bool is_note_on_symbols(std::string_view note, const std::string& module_path) {
  return note.starts_with(unreadable_note_start(module_path)) || note.starts_with(kServerNote) ||
         note == kNamesOnlyNote ||
         (note.starts_with(module_path + " ") && note.find("have no names") != std::string_view::npos);
}

}  // namespace stackshot
