#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "stackshot/debuginfo/source_frame.hpp"
#include "stackshot/modules/module_finder.hpp"
#include "stackshot/modules/symbol_options.hpp"

namespace stackshot {

/// What the author wrote for a function that Cython has generated, such as Grid.step for
/// __pyx_pf_5model_4Grid_2step. Nothing for its helpers. `module` is the last part of the module's name, and
/// `strings` holds the names that the module has for its tracebacks.
std::optional<std::string> cython_name(std::string_view generated, std::string_view module,
                                       std::string_view strings);

/// Turns one module's frames in generated C back into Cython's.
class CythonCode {
 public:
  /// Both outlive this.
  CythonCode(const LoadedModule& module, const SymbolOptions& options) : module_(module), options_(options) {}

  void restore(SourceFrame& frame);

  /// By path, the lines that the C quotes, where the file itself is gone or has changed.
  const std::map<std::string, std::string>& quoted_sources() const { return quoted_sources_; }

 private:
  /// The comment that says which line the C after it is for.
  struct Mark {
    SourceLine place;
    std::string text;
  };
  /// By the line of C.
  using Marks = std::map<std::uint32_t, Mark>;

  const Mark* mark_at(const SourceLine& place);
  Marks read_marks(const std::string& c_path);
  std::string find_source(const std::string& c_path, const std::string& named, const Marks& marks) const;

  const LoadedModule& module_;
  const SymbolOptions& options_;
  std::map<std::string, std::optional<std::string>> names_;
  std::map<std::string, Marks> marks_;
  std::map<std::string, std::string> quoted_sources_;
};

}  // namespace stackshot
