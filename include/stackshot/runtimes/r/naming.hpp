#pragma once

#include <compare>
#include <map>
#include <string>
#include <tuple>

#include "stackshot/runtimes/r/objects.hpp"
#include "stackshot/runtimes/r/scripts.hpp"

namespace stackshot::r {

inline constexpr std::string_view kTopLevel = "<top level>";

/// A function as R's memory tells of it.
struct Callee {
  std::string name;
  std::string package;       // Empty for the user's own.
  std::uint32_t source = 0;  // 0 where R has kept no source reference.
  std::uint32_t line = 0;

  auto operator<=>(const Callee&) const = default;
};

/// Numbers functions and the sources that R has kept while the thread is still, and finds their files after
/// its release.
class Naming {
 public:
  /// All outlive it.
  Naming(Remarks& remarks, const LoadedModule& interpreter, ScriptFunctions& functions, Scripts& scripts)
      : remarks_(&remarks), interpreter_(&interpreter), functions_(&functions), scripts_(&scripts) {}

  std::uint32_t number(Callee callee);
  std::uint32_t number_source(Heap& heap, Address srcfile);

  const std::string& name_of(std::uint32_t callee) { return named_[callee].callee.name; }
  /// `line` counts within the callee's source, and is 0 where unknown.
  ScriptFrame frame_of(std::uint32_t callee, std::uint32_t line);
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
  };

  void name_from_source(Named& named);

  Remarks* remarks_;
  const LoadedModule* interpreter_;
  ScriptFunctions* functions_;
  Scripts* scripts_;
  std::uint32_t last_number_ = 0;
  std::map<Callee, std::uint32_t> numbers_;
  std::map<std::uint32_t, Named> named_;
  std::map<std::tuple<std::string, std::string, std::string>, std::uint32_t> source_numbers_;
  std::map<std::uint32_t, Source> sources_;
};

}  // namespace stackshot::r
