#include "stackshot/recording/names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "stackshot/recording/partial.hpp"
#include "stackshot/support/error.hpp"

namespace stackshot {

std::string_view recording_ending(std::string_view name) {
  for (const std::string_view ending : {".shot", ".shot.zst", ".zst"}) {
    if (name.ends_with(ending)) return ending;
  }
  return {};
}

bool is_recording_name(std::string_view name) { return recording_ending(name).starts_with(".shot"); }

bool is_compressed_name(std::string_view name) {
  return name.ends_with(".zst") || name.ends_with(partial_name(".zst"));
}

std::vector<std::string> recordings_in(const std::string& folder) {
  std::vector<std::string> names;
  try {
    for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(folder)) {
      std::string name = entry.path().filename();
      if (!is_recording_name(name) || name.starts_with('.')) continue;
      // A link that leads nowhere is kept, so that its loss is told of.
      std::error_code broken;
      if (entry.is_regular_file(broken) || broken) names.push_back(std::move(name));
    }
  } catch (const std::filesystem::filesystem_error& error) {
    throw Error(fmt::format("cannot list {}: {}", folder, error.code().message()),
                "Ask its owner for read permission, or name the recordings in it.");
  }
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> expand_folders(const std::vector<std::string>& paths) {
  std::vector<std::string> files;
  std::vector<std::string> causes;
  for (const std::string& path : paths) {
    std::error_code absent;
    if (!std::filesystem::is_directory(path, absent)) {
      files.push_back(path);
      continue;
    }
    const std::vector<std::string> names = recordings_in(path);
    if (names.empty())
      causes.push_back(fmt::format("there is no recording (*.shot, *.shot.zst) in {}", path));
    for (const std::string& name : names) files.push_back(std::filesystem::path(path) / name);
  }
  if (files.empty() && !causes.empty())
    throw Error(causes.front(), "Name the folder that holds them: folders inside it are not searched.");
  for (const std::string& cause : causes) tell("warning: " + cause);
  return files;
}

}  // namespace stackshot
