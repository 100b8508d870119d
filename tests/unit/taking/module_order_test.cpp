#include <filesystem>
#include <map>
#include <set>

#include "harness/catch.hpp"
#include "harness/paths.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot::test {
namespace {

/// For each module in the table of docs/architecture.md, all that it may include, itself too.
std::map<std::string, std::set<std::string>> drawn_modules() {
  const std::string page = contents_of(source_path("docs/architecture.md"));
  const std::size_t table = page.find("| Module |");
  REQUIRE(table != std::string::npos);
  std::map<std::string, std::set<std::string>> modules;
  for (const std::string_view row : split_lines(std::string_view(page).substr(table))) {
    if (row.empty()) break;
    if (!row.starts_with("| `")) continue;
    const std::vector<std::string_view> cells = split(row, '|');
    const std::string name(split(cells.at(1), '`').at(1));
    std::set<std::string> allowed = {name};
    const std::vector<std::string_view> quoted = split(cells.at(2), '`');
    for (std::size_t at = 1; at < quoted.size(); at += 2) {
      INFO(name << " builds on " << quoted[at] << ", which must stand above it");
      const auto base = modules.find(std::string(quoted[at]));
      REQUIRE(base != modules.end());
      allowed.insert(base->second.begin(), base->second.end());
    }
    modules[name] = allowed;
  }
  return modules;
}

}  // namespace

TEST_CASE("each module includes only those that the architecture puts under it", "[architecture]") {
  namespace fs = std::filesystem;
  constexpr std::string_view kInclude = "#include \"stackshot/";
  const auto modules = drawn_modules();
  std::set<std::string> found;
  for (const std::string& root : {source_path("src"), source_path("include/stackshot")}) {
    for (const auto& file : fs::recursive_directory_iterator(root)) {
      if (!file.is_regular_file() || file.path().parent_path() == root) continue;
      const std::string name = *file.path().lexically_relative(root).begin();
      found.insert(name);
      INFO(file.path());
      REQUIRE(modules.contains(name));
      const std::string text = contents_of(file.path());
      for (const std::string_view line : split_lines(text)) {
        if (!line.starts_with(kInclude)) continue;
        INFO(line);
        CHECK(modules.at(name).contains(std::string(split(line.substr(kInclude.size()), '/')[0])));
      }
    }
  }
  CHECK(found.size() == modules.size());
}

}  // namespace stackshot::test
