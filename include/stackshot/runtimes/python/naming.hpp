#pragma once

#include <map>
#include <optional>
#include <string>

#include "stackshot/runtimes/interpreter.hpp"
#include "stackshot/runtimes/python/code.hpp"

namespace stackshot::python {

/// The program that a command line gives with -c.
std::optional<std::string> program_in(const std::vector<std::string>& command_line);

/// Names code as its users would, finds its file, and keeps the text of their own files, which may be edited
/// or deleted before the recording is saved.
class Naming {
 public:
  Naming(AddressSpace& space, const LoadedModule& interpreter, ScriptFunctions& functions);

  /// `is_outermost` says that no Python frame called it.
  std::shared_ptr<const ScriptFunction> function_of(const Code& code, bool is_outermost);

 private:
  std::string file_of(const Code& code, bool is_outermost);
  void keep_text(const std::string& path, const Code& code);

  AddressSpace* space_;
  const LoadedModule* interpreter_;
  ScriptFunctions* functions_;
  std::optional<std::string> program_;
  std::map<std::string, std::optional<std::string>> texts_;  // Nothing where a file's text is of no use.
};

}  // namespace stackshot::python
