#include "stackshot/stan/model_build.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "stackshot/stan/generated_header.hpp"
#include "stackshot/support/pattern.hpp"
#include "stackshot/support/subprocess.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

std::string_view bytes_of(const ElfFile& elf, std::string_view name) {
  const Section* section = elf.section(name);
  return section != nullptr ? section->bytes : std::string_view();
}

/// Each C string from where it has this text to its end.
std::vector<std::string> strings_from(std::string_view bytes, std::string_view start) {
  std::vector<std::string> found;
  for (std::size_t at = 0; (at = bytes.find(start, at)) != std::string_view::npos; at += found.back().size())
    found.emplace_back(bytes.substr(at, bytes.find('\0', at) - at));
  return found;
}

std::string value_after(std::string_view bytes, std::string_view start) {
  const std::vector<std::string> found = strings_from(bytes, start);
  return found.empty() ? "" : found[0].substr(start.size());
}

/// The lines and columns of each, without the names of files.
std::set<std::string> spans_of(const std::vector<std::string>& locations) {
  std::set<std::string> spans;
  for (std::string location : locations) {
    const std::vector<ModelPlace> places = places_in(location);
    for (const ModelPlace& place : places) {
      if (const std::size_t at = location.find("'" + place.file + "'"); at != std::string_view::npos)
        location.erase(at, place.file.size() + 2);
    }
    if (!places.empty()) spans.insert(location);
  }
  return spans;
}

/// Unless told otherwise, CmdStan links each model to the TBB in its own folder.
std::string cmdstan_folder(const ElfFile& elf) {
  const std::string_view names = bytes_of(elf, ".dynstr");
  const std::size_t end = names.find("/stan/lib/stan_math/lib/tbb");
  if (end == std::string_view::npos) return {};
  const std::size_t start = names.find_last_of(std::string_view(":\0", 2), end) + 1;
  return std::string(names.substr(start, end - start));
}

}  // namespace

ModelBuild::ModelBuild(const ElfFile& elf) : cmdstan(cmdstan_folder(elf)) {
  const std::string_view constants = bytes_of(elf, ".rodata");
  std::set<std::string> models;
  for (std::string& location : strings_from(constants, " (in '")) {
    const std::vector<ModelPlace> places = places_in(location);
    if (places.empty()) continue;
    models.insert(places.back().file);
    locations.push_back(std::move(location));
  }
  if (models.size() == 1) model = *models.begin();

  // gcc cuts these two strings into pieces of 16 bytes, so neither can be read whole.
  static const Pattern number(R"(^\d\.\d\d\.\d$)");
  if (std::string named = value_after(constants, "stanc3 v").substr(0, 6); number.matches(named))
    version = std::move(named);
  static const Pattern optimised(R"(^--O([^0e]|$)| --O1)");
  is_optimised = optimised.matches(printable(value_after(constants, "stancflags = ")));
  is_cmdstan = constants.find("STAN_THREADS=") != std::string_view::npos;
  has_threads =
      is_cmdstan && constants.find(std::string_view("STAN_THREADS=false")) == std::string_view::npos;
}

bool ModelBuild::has_locations(const std::vector<std::string>& of_header) const {
  const std::set<std::string> own = spans_of(locations);
  const std::set<std::string> other = spans_of(of_header);
  // A debug file has no constants, and a library may hold several models.
  return own.empty() || (model.empty() ? std::ranges::includes(own, other) : own == other);
}

std::string ModelBuild::advice(const std::string& program, std::vector<std::string> stanc_flags) const {
  if (!is_cmdstan)
    return "For the Stan model's lines, compile it with -g and record again. RStan takes that from the line "
           "`CXX17FLAGS += -g` in ~/.R/Makevars.";
  const bool is_folder_known = !cmdstan.empty() || std::getenv("CMDSTAN") != nullptr;
  std::vector<std::string> words;
  if (has_threads) words.emplace_back("STAN_THREADS=true");
  if (is_optimised) stanc_flags.emplace_back("--O1");
  if (!stanc_flags.empty()) words.push_back(fmt::format("STANCFLAGS={}", fmt::join(stanc_flags, " ")));
  // -W makes the model count as changed.
  words.insert(words.end(), {"-W", program + ".stan", program});
  return fmt::format("For the model's lines, build it with -g{} and record again:\n{} {} {}",
                     is_folder_known ? "" : " (CMDSTAN is CmdStan's folder)",
                     R"(CXXFLAGS="$CXXFLAGS -g" make -C)",
                     cmdstan.empty() ? R"("${CMDSTAN:?}")" : shell_line({cmdstan}), shell_line(words));
}

}  // namespace stackshot
