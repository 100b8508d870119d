#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "stackshot/runtimes/interpreter.hpp"
#include "stackshot/runtimes/r/syntax.hpp"

namespace stackshot::r {

struct Script {
  std::string path;
  std::string text;
  bool is_named = false;  // It does not merely lie in a folder that is named.
  Syntax syntax;
  std::unordered_multimap<std::uint64_t, Id> definitions;  // Functions and top-level expressions, by shape.
};

struct Place {
  const Script* script = nullptr;
  Id node = 0;
};

/// The files that a process's R code may have come from. R does not remember them, so they are the script on
/// its command line, the files that it is seen to run, and the files and folders that those name in a string.
/// No file counts for more than the code that it is proven to hold.
class Scripts {
 public:
  Scripts(const ProcessView& process, const LoadedModule& interpreter);

  /// The file that R reads its commands from, or null.
  const Script* main() const { return main_; }

  /// Text that R itself has kept. It is parsed only if it is asked for.
  void keep(const std::string& path, const std::string& text);
  /// A string that may be the name of a script.
  void mention(std::string_view name);

  std::vector<Place> places_of(std::uint64_t shape);
  /// The script that has this text once, and how many of its lines come before.
  std::optional<std::pair<const Script*, std::uint32_t>> holder_of(std::string_view text);

 private:
  bool read_mentioned(bool folders);
  bool read(const std::string& path, bool is_named);
  void add(const std::string& path, std::string text, bool is_named);
  void mention_strings(const Expression& expression, std::string_view folder);

  const ProcessView* process_;
  const LoadedModule* interpreter_;
  std::map<std::string, Script> scripts_;
  const Script* main_ = nullptr;
  std::map<std::string, std::string> kept_;
  std::set<std::string> mentioned_;
  std::set<std::string> untried_;
  std::string tried_from_;  // The working folder at that time.
  std::size_t bytes_ = 0;
};

/// A document's chunks of R code, each with the number of its first line. Any other file is one chunk.
std::vector<std::pair<std::string, std::uint32_t>> chunks_of(std::string_view path, std::string_view text);

}  // namespace stackshot::r
