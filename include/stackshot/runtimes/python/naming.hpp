#pragma once

#include <map>
#include <optional>
#include <string>

#include "stackshot/runtimes/interpreter.hpp"
#include "stackshot/runtimes/python/code.hpp"
#include "stackshot/runtimes/python/objects.hpp"

namespace stackshot::python {

/// The program that a command line gives with -c.
std::optional<std::string> program_in(const std::vector<std::string>& command_line);

/// Names code as its users would, finds its file, and keeps the text of their own files, which may be edited
/// or deleted before the recording is saved.
class Naming {
 public:
  /// A frame that runs the code.
  struct Context {
    Address interpreter = 0;
    bool is_outermost = false;
    std::string cell;  // The file of the nearest frame outside it that is in a notebook's cell.
  };

  /// All outlive this.
  Naming(AddressSpace& space, const LoadedModule& interpreter, const Objects& objects, Modules& modules,
         ScriptFunctions& functions);

  /// Fills in the entry's function, within a pass of the objects' reader.
  void name(CodeTable::Entry& entry, const Context& context);

 private:
  std::string file_of(CodeTable::Entry& entry, const Context& context);
  std::string file_of_frozen(const std::string& file, Address interpreter);
  std::string file_of_timed(CodeTable::Entry& entry, const Context& context);
  std::string resolve(const CodeTable::Entry& entry);
  bool has_names_of(std::string_view text, const CodeTable::Entry& entry) const;
  void keep_text(const std::string& path, const Code& code);

  AddressSpace* space_;
  const LoadedModule* interpreter_;
  const Objects* objects_;
  Modules* modules_;
  ScriptFunctions* functions_;
  std::optional<std::string> program_;
  std::vector<std::string> folders_;                         // Where the process is known to have been.
  std::map<std::string, std::optional<std::string>> texts_;  // Nothing where a file's text is of no use.
};

}  // namespace stackshot::python
