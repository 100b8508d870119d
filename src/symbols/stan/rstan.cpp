#include "stackshot/symbols/stan/rstan.hpp"

#include <algorithm>

#include "stackshot/knowledge/stan.hpp"
#include "stackshot/modules/elf_file.hpp"
#include "stackshot/support/files.hpp"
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
void append(const fs::path& file, const fs::path& folder, bool is_included, Text& text) {
  const std::string contents = read_all(open_regular_file(file).get(), kLargestModel).value_or("");
  for (std::uint32_t number = 0; const std::string_view line : split_lines(contents)) {
    ++number;
    if (line.empty() && !is_included) continue;
    text.lines.emplace_back(line);
    text.origins.push_back({without_dots(file), number});
    if (const std::string name = stan_included_file(line); !name.empty() && ++text.includes <= kMostIncludes)
      append(folder / name, folder, true, text);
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

std::set<fs::path> models_at(const std::set<fs::path>& paths) {
  std::set<fs::path> models;
  for (const fs::path& path : paths) {
    std::error_code error;
    if (fs::is_regular_file(path, error)) models.insert(path);
    fs::recursive_directory_iterator entry(path, fs::directory_options::skip_permission_denied, error);
    for (std::size_t count = 0; !error && entry != end(entry) && count < kMostEntries;
         entry.increment(error), ++count) {
      if (entry.depth() > 0 || base_name(entry->path().native()).starts_with('.'))
        entry.disable_recursion_pending();
      if (entry->path().extension() == ".stan") models.insert(entry->path());
    }
  }
  return models;
}

}  // namespace

std::vector<ModelPlace> find_rstan_lines(const std::vector<std::string>& locations,
                                         const std::set<fs::path>& paths) {
  Text found;
  for (const fs::path& model : models_at(paths)) {
    Text text;
    append(model, model.parent_path(), false, text);
    if (!fits(text, locations) || text.lines == found.lines) continue;
    if (!found.lines.empty()) return {};
    found = std::move(text);
  }
  return found.origins;
}

}  // namespace stackshot
