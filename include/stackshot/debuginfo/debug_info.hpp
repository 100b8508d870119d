#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "stackshot/debuginfo/source_frame.hpp"
#include "stackshot/modules/debug_files.hpp"

namespace stackshot {

/// Names and lines from one module's DWARF.
class DebugInfo {
 public:
  /// All outlive this object.
  DebugInfo(const LoadedModule& module, const DebugFiles& files, const SymbolOptions& options);
  DebugInfo(const DebugInfo&) = delete;
  ~DebugInfo();

  /// Innermost first. Where only a line is known, one frame with no name; where nothing is, none.
  std::vector<SourceFrame> frames_at(Address address);

  /// The same for one of the functions that were folded into the code at an address. One frame with no place
  /// where only its definition is known, and none where it has no definition. A linker folds across units,
  /// and a compiler only within one.
  std::vector<SourceFrame> frames_as(std::string_view symbol, Address address, bool across_units);

  /// The function that the source calls at an address inside a call. It has no name where that is unknown.
  SourceFrame callee_at(Address address);

  /// The compiler that made the code at an address, often with its options.
  std::string_view producer_at(Address address);
  /// The code of each call that is inlined at an address, innermost first.
  std::vector<std::vector<AddressRange>> inlined_ranges_at(Address address);
  /// The size of each number, pointer and reference that the function at an address always keeps in one place
  /// in its frame, by its offset from the frame's address. `frame_pointer` is the offset of that register.
  std::map<std::int64_t, std::uint32_t> scalars_at(Address address,
                                                   std::optional<std::int64_t> frame_pointer);

  /// Why some of what was asked for could not be read, each as a clause.
  const std::set<std::string>& problems() const;

 private:
  class Reader;
  std::unique_ptr<Reader> reader_;
};

/// Whether a symbol is that of a function, or of a copy that the compiler made of it.
bool is_symbol_of(std::string_view symbol, const SourceFrame& function);

/// Without an ending such as .constprop.0 or .cold.
inline std::string_view without_suffix(std::string_view symbol) {
  return symbol.substr(0, symbol.find('.', 1));
}

}  // namespace stackshot
