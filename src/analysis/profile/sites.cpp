#include "stackshot/analysis/profile/sites.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "stackshot/knowledge/libraries.hpp"
#include "stackshot/knowledge/openmp.hpp"
#include "stackshot/knowledge/ownership.hpp"
#include "stackshot/knowledge/stan.hpp"
#include "stackshot/support/interner.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

/// For each function, the first that is the same to its author: a clone, an inlined copy, or the same
/// code in another process.
std::vector<Id> canonical_functions(const Recording& recording) {
  std::map<std::tuple<std::string, std::string_view, std::string_view, std::uint64_t>, Id> first;
  std::vector<Id> canonical;
  for (const Function& function : recording.functions) {
    const std::string_view file = function.file ? recording.files[*function.file].path : std::string_view();
    const auto key =
        std::tuple(is_script(function.language) ? function.name : without_clone_suffix(function.name),
                   recording.modules[function.module].name(), file, function.address);
    canonical.push_back(first.emplace(key, static_cast<Id>(canonical.size())).first->second);
  }
  return canonical;
}

Site site_for(const Recording& recording, const Frame& frame, Id function_id, RankBy by) {
  const Function& function = recording.functions[frame.function];
  if (by == RankBy::module)
    return {.module = function.module,
            .language = is_script(function.language) ? function.language : Language::native};
  Site site{.function = function_id,
            .module = function.module,
            .file = frame.file,
            .line = frame.line,
            .language = function.language};
  if (by == RankBy::function) {
    site.file = function.file ? function.file : frame.file;
    site.line = function.file ? function.line : 0;
  } else if (by == RankBy::address || (!frame.file && frame.is_call)) {
    site.address = frame.address;
  }
  return site;
}

/// A line is one site in every build of a module. An address is one only within a build.
auto key_of(const Recording& recording, const Site& site, RankBy by) {
  const Module& module = recording.modules[site.module];
  const std::string_view build = module.build_id.empty() ? module.path : module.build_id;
  const bool has_place = site.file && by != RankBy::function;
  return std::tuple(site.function, site.address ? build : module.name(),
                    has_place ? recording.files[*site.file].path : std::string_view(),
                    has_place ? site.line : 0, site.address, site.language);
}

/// By frame, for the calls that start OpenMP regions, the line of the region's directive. gfortran gives such
/// a call the line of some statement nearby, but defines the region's body where the directive is.
std::map<Id, std::uint32_t> lines_of_regions(const Recording& recording) {
  std::vector<bool> is_fork;
  is_fork.reserve(recording.functions.size());
  for (const Function& function : recording.functions)
    is_fork.push_back(function.name.starts_with("GOMP_") &&
                      openmp_role(recording, function) == OpenMpRole::fork);
  std::map<Id, std::uint32_t> lines;
  if (std::ranges::find(is_fork, true) == is_fork.end()) return lines;
  for (const Stack& stack : recording.stacks) {
    for (std::size_t index = 1; index + 1 < stack.frames.size(); ++index) {
      if (!is_fork[recording.frames[stack.frames[index]].function]) continue;
      const Function& body = recording.functions[recording.frames[stack.frames[index - 1]].function];
      const Id call = stack.frames[index + 1];
      if (body.file && body.file == recording.frames[call].file && body.line != 0 &&
          is_openmp_body(body.name) && is_fortran_source(recording.files[*body.file].path)) {
        lines[call] = body.line;
      }
    }
  }
  return lines;
}

std::vector<std::string> shortest_file_names(const Recording& recording) {
  const auto for_each_end = [](std::string_view path, auto visit) {
    for (std::size_t start = path.size(); start-- > 0;) {
      if ((start == 0 || path[start - 1] == '/') && !visit(path.substr(start))) return;
    }
  };
  std::set<std::string_view> paths;
  for (const SourceFile& file : recording.files) paths.insert(file.path);
  std::map<std::string_view, int> uses;
  for (const std::string_view path : paths) {
    for_each_end(path, [&](std::string_view end) { return ++uses[end] > 0; });
  }
  std::vector<std::string> names;
  for (const SourceFile& file : recording.files) {
    std::string_view name;
    for_each_end(file.path, [&](std::string_view end) { return uses[name = end] > 1; });
    names.emplace_back(name);
  }
  return names;
}

}  // namespace

void find_sites(Profile& profile) {
  const Recording& recording = profile.recording;
  const RankBy by = profile.selection.by;
  const std::vector<Id> canonical = canonical_functions(recording);
  profile.own_frames = find_own_frames(recording, profile.selection.mine);
  const std::map<Id, std::uint32_t> regions = lines_of_regions(recording);
  Interner<decltype(key_of(recording, {}, by))> known;
  for (Id id = 0; id < recording.frames.size(); ++id) {
    Frame frame = recording.frames[id];
    if (const auto region = regions.find(id); region != regions.end()) frame.line = region->second;
    const Site site = site_for(recording, frame, canonical[frame.function], by);
    const Id site_id = known.intern(profile.sites, key_of(recording, site, by), [&] { return site; });
    profile.sites[site_id].mine |= profile.own_frames[id];
    profile.site_of_frame.push_back(site_id);
  }
  profile.file_names = shortest_file_names(recording);
}

const std::string& Profile::function_name(Id function) const {
  const std::string& full = recording.functions[function].name;
  return selection.full_names && !full.empty() ? full : names[function].distinct;
}

std::string_view Profile::name_of(const Site& site) const {
  return site.function ? function_name(*site.function) : module_of(site);
}

std::string_view Profile::module_of(const Site& site) const {
  if (is_script(site.language)) return site.language == Language::python ? "Python" : "R";
  return recording.modules[site.module].name();
}

std::string Profile::place_of(const Site& site) const {
  const std::string_view module = module_of(site);
  if (!site.file && site.function && is_script(site.language) && recording.functions[*site.function].file)
    return file_names[*recording.functions[*site.function].file];
  if (site.address) return fmt::format("{}+{:#x}", module, *site.address);
  if (!site.file) return std::string(module);
  const std::string& file = selection.full_names ? recording.files[*site.file].path : file_names[*site.file];
  return site.line == 0 ? file : fmt::format("{}:{}", file, site.line);
}

bool Profile::is_stan_line(const Site& site) const {
  return site.language == Language::stan || (site.file && is_stan_model(recording.files[*site.file].path));
}

std::string_view Profile::source_of(const Site& site) const {
  if (!site.file) return {};
  const auto& lines = recording.files[*site.file].lines;
  const auto line = lines.find(site.line);
  return line == lines.end() ? std::string_view() : trim(line->second);
}

}  // namespace stackshot
