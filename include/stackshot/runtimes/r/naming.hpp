#pragma once

#include <compare>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "stackshot/runtimes/interpreter.hpp"
#include "stackshot/runtimes/r/objects.hpp"

namespace stackshot::r {

inline constexpr std::string_view kTopLevel = "<top level>";

/// A function as R's memory tells of it.
struct Callee {
  std::string name;
  std::string package;       // Empty for the user's own.
  std::uint32_t source = 0;  // 0 where R has kept no source reference.
  std::uint32_t line = 0;
  bool is_global = false;  // Its name is a global variable that holds it.

  auto operator<=>(const Callee&) const = default;
};

/// Numbers functions and their sources while the thread is still, and finds their files after its release.
class Naming {
 public:
  Naming(AddressSpace& space, const LoadedModule& interpreter, ScriptFunctions& functions);

  std::uint32_t number(Callee callee);
  std::uint32_t number_source(Heap& heap, Address srcfile);

  /// `line` counts within the callee's source, and is 0 where unknown.
  ScriptFrame frame_of(std::uint32_t callee, std::uint32_t line);
  /// Says how to get lines, where a stack shows that they are missing.
  void advise(const std::vector<ScriptFrame>& frames);
  /// Bounds what a program that keeps parsing text costs us.
  void forget_if_large();

 private:
  struct Source {
    std::string folder;
    std::string name;  // Empty for text that was typed or made.
    std::string text;
  };
  struct Named {
    Callee callee;
    std::shared_ptr<const ScriptFunction> function;
    std::uint32_t lines_before = 0;  // Those of its file that come before its source.
    std::uint32_t only_line = 0;     // Where it has no source reference, and is written on one line.
  };

  void name_from_source(Named& named);
  void name_from_script(Named& named);

  AddressSpace* space_;
  const LoadedModule* interpreter_;
  ScriptFunctions* functions_;
  std::string script_;  // The file that Rscript was given, or empty.
  std::string script_text_;
  bool lacks_references_ = false;
  std::uint32_t last_number_ = 0;
  std::map<Callee, std::uint32_t> numbers_;
  std::map<std::uint32_t, Named> named_;
  std::map<std::tuple<std::string, std::string, std::string>, std::uint32_t> source_numbers_;
  std::map<std::uint32_t, Source> sources_;
};

}  // namespace stackshot::r
