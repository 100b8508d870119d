#include "stackshot/stan/rstan.hpp"

#include <algorithm>

#include "stackshot/knowledge/stan.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLargestModel = std::size_t{4} << 20;
constexpr std::size_t kMostEntries = 2000;  // Of each folder, with those just below it.
constexpr std::size_t kMostIncludes = 100;

struct Text {
  std::vector<std::string> lines;
  std::vector<ModelPlace> origins;
  std::size_t includes = 0;
};

/// As rstan:::stanc_process does. An included file keeps its empty lines.
void append(const ReadingDoor& door, const fs::path& file, const fs::path& folder, bool is_included,
            Text& text) {
  const std::string contents = door.read(file, kLargestModel).value_or("");
  const std::string plain = door.without_dots(file);
  for (std::uint32_t number = 0; const std::string_view line : split_lines(contents)) {
    ++number;
    if (line.empty() && !is_included) continue;
    text.lines.emplace_back(line);
    text.origins.push_back({plain, number});
    if (const std::string name = stan_included_file(line); !name.empty() && ++text.includes <= kMostIncludes)
      append(door, folder / name, folder, true, text);
  }
}

/// Whether each location starts and ends at a character, and the most end as statements do.
bool fits(const Text& text, const std::vector<std::string>& locations) {
  const auto letter = [&](std::uint32_t line, std::uint32_t column) {
    return line - 1 < text.lines.size() && column < text.lines[line - 1].size() ? text.lines[line - 1][column]
                                                                                : ' ';
  };
  std::size_t statements = 0;
  for (const std::string& location : locations) {
    const auto span = span_of(location);
    if (!span) continue;
    const char last = letter(span->last_line, span->end_column - 1);
    if (letter(span->first_line, span->first_column) == ' ' || last == ' ') return false;
    statements += last == ';' || last == '}' ? 1 : 0;
  }
  return 4 * statements >= locations.size();
}

std::set<fs::path> models_at(const std::set<fs::path>& paths, const ReadingDoor& door) {
  std::set<fs::path> models;
  for (const fs::path& path : paths) {
    if (door.open(path)) models.insert(path);
    const std::vector<std::string> names = door.list(path, kMostEntries);
    std::size_t count = names.size();
    for (const std::string& name : names) {
      if (name.ends_with(".stan")) models.insert(path / name);
      if (name.starts_with('.') || count >= kMostEntries) continue;
      for (const std::string& inner : door.list(path / name, kMostEntries - count)) {
        ++count;
        if (inner.ends_with(".stan")) models.insert(path / name / inner);
      }
    }
  }
  return models;
}

}  // namespace

std::vector<ModelPlace> find_rstan_lines(const std::vector<std::string>& locations,
                                         const std::set<fs::path>& paths, const ReadingDoor& door) {
  Text found;
  for (const fs::path& model : models_at(paths, door)) {
    Text text;
    append(door, model, model.parent_path(), false, text);
    if (!fits(text, locations) || text.lines == found.lines) continue;
    if (!found.lines.empty()) return {};
    found = std::move(text);
  }
  return found.origins;
}

}  // namespace stackshot
