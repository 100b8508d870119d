#include "stackshot/stan/model_files.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "stackshot/debuginfo/sources.hpp"
#include "stackshot/knowledge/stan.hpp"
#include "stackshot/stan/generated_header.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {

namespace fs = std::filesystem;

std::optional<std::string> ModelFiles::read(const std::string& path) const {
  constexpr std::size_t kLargestFile = std::size_t{256} << 20;
  return door().read(path, kLargestFile);
}

std::optional<std::string> ModelFiles::find_moved(const std::string& named) const {
  const fs::path path = map_source_path(named, *options_);
  const fs::path below_model = fs::path(named).lexically_proximate(fs::path(build_->model).parent_path());
  for (const fs::path& folder : {header_.parent_path(), fs::path(module_->path).parent_path()}) {
    for (const fs::path& tried : {folder / path, folder / below_model, folder / path.filename()}) {
      if (door().open(tried)) return door().without_dots(tried);
    }
  }
  return std::nullopt;
}

std::optional<std::string> ModelFiles::find(const std::string& named) const {
  return named == build_->model ? find_model() : find_moved(named);
}

std::optional<std::string> ModelFiles::find_model() const {
  // CmdStanR compiles a copy under a name of its own, and puts the program beside the original.
  for (const std::string& named :
       {module_->path + ".stan", build_->model, fs::path(header_).replace_extension(".stan").string()}) {
    if (auto found = find_moved(named)) return found;
  }
  return std::nullopt;
}

std::vector<std::string> ModelFiles::include_flags() const {
  std::set<std::pair<std::string, ModelPlace>> includes;  // A file, and the line that includes it.
  for (const std::string& location : build_->locations) {
    const std::vector<ModelPlace> places = places_in(location);
    for (std::size_t index = 1; index < places.size(); ++index)
      includes.emplace(places[index - 1].file, places[index]);
  }
  const auto model = find_model();
  if (!model || (includes.empty() && read(*model).value_or("").find("#include") == std::string::npos))
    return {};
  std::set<std::string> folders = {fs::path(*model).parent_path()};
  for (const auto& [file, place] : includes) {
    const std::string text = read(find(place.file).value_or("")).value_or("");
    const std::vector<std::string_view> lines = split_lines(text);
    if (place.line - 1 >= lines.size()) continue;
    const std::string name = "/" + stan_included_file(lines[place.line - 1]);
    if (const std::string found = find(file).value_or(""); found.ends_with(name))
      folders.insert(found.substr(0, found.size() - name.size()));
  }
  return {fmt::format("--include-paths={}", fmt::join(folders, ","))};
}

}  // namespace stackshot
