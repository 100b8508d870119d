#include "stackshot/debuginfo/sources.hpp"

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
constexpr std::string_view kWithheldSource = "Source is left out: ";

struct Use {
  std::set<std::uint32_t> lines;
  const ReadingDoor* door = nullptr;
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

std::optional<std::string> read_from_disk(SourceFile& file, const Use& use, std::string& refusal) {
  const OpenedFile opened = use.door->open(file.path);
  refusal = opened.refusal;
  if (!opened) return std::nullopt;
  const struct stat& status = opened.status;
  // Packages keep their own dates, which say nothing about what was compiled.
  const bool is_installed = file.path.starts_with("/usr/include/") || file.path.starts_with("/usr/lib/");
  // Where source is added later, the program's file may be gone or a copy.
  const bool is_after_run =
      use.last_sampled != 0 && static_cast<double>(status.st_mtim.tv_sec) > use.last_sampled;
  for (const LoadedModule* module : use.compiled_into)
    file.newer_than_program |= !is_installed && (is_after_run || is_newer(status, *module));
  return read_all(opened.file.get(), kMostSourceBytes);
}

void read_lines(SourceFile& file, const Use& use, const Remarks& remarks, std::string& refusal) {
  const auto kept = remarks.sources.find(file.path);
  const auto text = kept != remarks.sources.end() ? kept->second : read_from_disk(file, use, refusal);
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
                 const Remarks& remarks, const SymbolOptions& options,
                 const std::map<Id, ReadingDoor>& doors) {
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
    const LoadedModule* home = modules.at(function.module);
    const auto door = doors.find(*frame.file);
    use.door = door != doors.end() ? &door->second : &home->door;
    if (function.language != Language::python && function.language != Language::r)
      use.compiled_into.insert(home);
  }
  std::vector<std::pair<std::string, std::string>> withheld;
  for (const auto& [file, use] : uses) {
    std::string refusal;
    read_lines(recording.files[file], use, remarks, refusal);
    if (!refusal.empty()) withheld.emplace_back(recording.files[file].path, refusal);
  }
  if (withheld.empty()) return;
  recording.notes.push_back(fmt::format(
      "{}{} {}{}. --source-map OLD=NEW names a folder that you trust.", kWithheldSource, withheld[0].first,
      withheld[0].second, withheld.size() > 1 ? fmt::format(" (and {} more)", withheld.size() - 1) : ""));
}

bool is_note_on_withheld_source(std::string_view note) { return note.starts_with(kWithheldSource); }

}  // namespace stackshot
