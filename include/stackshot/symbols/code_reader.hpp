#pragma once

// What a module's machine code and debug information prove of its loops, its variables and its build.

#include <map>
#include <string>

#include "stackshot/recording/recording.hpp"
#include "stackshot/unwind/call_history.hpp"
#include "stackshot/unwind/frame_slots.hpp"

namespace stackshot {

class ModuleSymbols;

class CodeReader {
 public:
  /// Both outlive this object.
  CodeReader(const ElfFile& elf, ModuleSymbols& symbols) : elf_(elf), symbols_(symbols) {}

  /// Whether a change to the frame of the function that makes a call is one that no callee could have made.
  bool is_own_change(Address call, const FrameChange& change);

  /// As in CodeTraits.
  std::uint32_t functions_outside_loops(Address call);
  const std::string& slow_options(Address address);

 private:
  using Slots = std::map<std::int64_t, std::uint32_t>;

  Slots own_slots(Address call);
  std::uint32_t count_outside_loops(Address call);
  std::string options_shown_by_code(Address address);
  bool has_bytes(std::string_view section, std::string_view bytes) const;
  bool sets_frame_pointer(Address function) const;

  const ElfFile& elf_;
  ModuleSymbols& symbols_;
  std::map<Address, Slots> own_slots_;              // By call.
  std::map<Address, std::uint32_t> outside_loops_;  // By call.
  std::map<Address, std::string> options_;          // By function.
  std::optional<bool> has_coverage_;
  std::optional<bool> may_have_checks_;
};

/// Fills Module::code for the frames that matter. `reader_of` gives null for a module that has no file.
void add_code_traits(Recording& recording, const std::function<CodeReader*(Id module)>& reader_of);

}  // namespace stackshot
