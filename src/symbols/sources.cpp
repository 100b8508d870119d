#include "stackshot/symbols/sources.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "stackshot/support/files.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

constexpr std::uint32_t kLinesEachSide = 3;
constexpr std::size_t kLongestLine = 500;
constexpr std::size_t kMostSourceBytes = std::size_t{64} << 20;

struct Use {
  std::set<std::uint32_t> lines;
  const LoadedModule* home = nullptr;  // One of a process that can reach the file.
  std::set<const LoadedModule*> compiled_into;
  double last_sampled = 0;  // Seconds since 1970.
};

bool is_newer(const struct stat& source, const LoadedModule& module) {
  if (!module.elf) return false;
  const timespec& built = module.elf->status().st_mtim;
  // A module read back from memory has no date.
  return built.tv_sec != 0 &&
         std::tie(source.st_mtim.tv_sec, source.st_mtim.tv_nsec) > std::tie(built.tv_sec, built.tv_nsec);
}

std::optional<std::string> read_from_disk(SourceFile& file, const Use& use) {
  // A relative path could be any project's.
  if (!file.path.starts_with('/')) return std::nullopt;
  Descriptor opened;
  for (const std::string& way : use.home->ways_to(file.path)) {
    if (!opened) opened = open_regular_file(way);
  }
  struct stat status {};
  if (::fstat(opened.get(), &status) != 0) return std::nullopt;
  // Packages keep their own dates, which say nothing about what was compiled.
  const bool is_installed = file.path.starts_with("/usr/include/") || file.path.starts_with("/usr/lib/");
  // Where source is added later, the program's file may be gone or a copy.
  const bool is_after_run =
      use.last_sampled != 0 && static_cast<double>(status.st_mtim.tv_sec) > use.last_sampled;
  for (const LoadedModule* module : use.compiled_into)
    file.newer_than_program |= !is_installed && (is_after_run || is_newer(status, *module));
  return read_all(opened.get(), kMostSourceBytes);
}

void read_lines(SourceFile& file, const Use& use, const Remarks& remarks) {
  const auto kept = remarks.sources.find(file.path);
  const auto text = kept != remarks.sources.end() ? kept->second : read_from_disk(file, use);
  if (!text) return;
  file.checksum = checksum(*text);
  const std::vector<std::string_view> lines = split_lines(*text);
  for (const std::uint32_t line : use.lines) {
    const std::uint32_t first = line - std::min(line - 1, kLinesEachSide);
    for (std::uint32_t at = first; at <= line + kLinesEachSide && at <= lines.size(); ++at) {
      file.lines[at] = lines[at - 1].substr(0, kLongestLine);
    }
  }
}

}  // namespace

std::string map_source_path(const std::string& path, const SymbolOptions& options) {
  for (const auto& [from, to] : options.source_maps) {
    if (from == "." && !path.starts_with('/')) return fmt::format("{}/{}", to, path);
    if (path == from || (path.starts_with(from) && path[from.size()] == '/'))
      return to + path.substr(from.size());
  }
  return path;
}

void add_sources(Recording& recording, const std::map<Id, const LoadedModule*>& modules,
                 const Remarks& remarks, const SymbolOptions& options) {
  if (!options.source) return;
  double last_sampled = 0;
  for (const Window& window : recording.windows)
    last_sampled = std::max(last_sampled, window.started + window.duration);
  std::map<Id, Use> uses;
  for (const Frame& frame : recording.frames) {
    if (!frame.file || recording.files[*frame.file].checksum) continue;
    const Function& function = recording.functions[frame.function];
    Use& use = uses[*frame.file];
    use.last_sampled = last_sampled;
    use.lines.insert(frame.line);
    if (function.file == frame.file && function.line != 0) use.lines.insert(function.line);
    use.home = modules.at(function.module);
    if (function.language != Language::python && function.language != Language::r)
      use.compiled_into.insert(use.home);
  }
  for (const auto& [file, use] : uses) read_lines(recording.files[file], use, remarks);
}

}  // namespace stackshot
