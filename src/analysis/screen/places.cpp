#include "stackshot/analysis/screen/places.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "stackshot/analysis/screen/parts.hpp"
#include "stackshot/knowledge/openmp.hpp"

namespace stackshot {
namespace {

/// Python's importer, and the wrappers that a library compiles from text.
bool is_python_machinery(std::string_view path) {
  return path.starts_with("<frozen importlib") || (path.starts_with('<') && !path.starts_with("<frozen "));
}

bool is_lambda(std::string_view name) {
  return name.find("{lambda") != std::string_view::npos || name.ends_with("<lambda>") ||
         name.ends_with("comp>") || name.ends_with("<genexpr>");
}

/// gfortran writes a `main` that only calls the program, and gives it the line of some statement.
bool is_fortran_start(const Profile& profile, const Site& site) {
  return site.file && profile.names[*site.function].plain == "main" &&
         is_fortran_source(profile.recording.files[*site.file].path);
}

PlaceClass class_of(const Profile& profile, const Site& site, bool is_runtime) {
  if (site.mine) return PlaceClass::own;
  const Recording& recording = profile.recording;
  const Function& function = recording.functions[*site.function];
  const bool is_helper = is_script(site.language)
                             ? site.language == Language::python && function.file &&
                                   is_python_machinery(recording.files[*function.file].path)
                             : is_runtime || function.name.empty() || function.name.ends_with("@plt") ||
                                   is_openmp_runtime(recording, function) ||
                                   is_template_library(profile.names[*site.function].plain);
  return is_helper ? PlaceClass::helper : PlaceClass::library;
}

}  // namespace

Places::Places(const Profile& profile)
    : profile_(profile),
      stan_(profile),
      place_of_site_(profile.sites.size()),
      is_listed_(profile.sites.size()) {
  std::vector<bool> runtimes;
  runtimes.reserve(profile.recording.modules.size());
  for (const Module& module : profile.recording.modules) runtimes.push_back(is_runtime_module(module));
  std::map<Id, Id> functions;
  std::map<std::pair<Id, std::uint32_t>, Id> lines;
  std::vector<Id> lambdas;
  for (Id id = 0; id < profile.sites.size(); ++id) {
    const Site& site = profile.sites[id];
    is_runtime_.push_back(runtimes[site.module]);
    is_startup_.push_back(is_startup(profile, site) || is_fortran_start(profile, site));
    classes_.push_back(class_of(profile, site, is_runtime_.back()));
    place_of_site_[id] = is_line(id) ? id : functions.try_emplace(*site.function, id).first->second;
    if (!is_line(id)) continue;
    if (is_lambda(profile.names[*site.function].plain)) {
      lambdas.push_back(id);
    } else {
      lines.try_emplace({*site.file, site.line}, id);
    }
  }
  // A lambda that is written inside a call is a part of that line.
  for (const Id id : lambdas) {
    const auto line = lines.find({*profile.sites[id].file, profile.sites[id].line});
    if (line != lines.end()) place_of_site_[id] = line->second;
  }

  stacks_.reserve(profile.traces.size());
  for (const Trace& trace : profile.traces) {
    CountedStack& stack = stacks_.emplace_back(stack_of(profile.path_of(trace)));
    stack.hits = trace.samples.size();
    stack.weight = trace.weight;
  }
}

bool Places::is_line(Id place) const {
  return profile_.sites[place].file && classes_[place] != PlaceClass::helper;
}

CountedStack Places::stack_of(const Path& path) const {
  std::size_t hidden = 0;
  if (path.wait != OpenMpWait::none || stan_.covers(path)) {
    hidden = path.sites.size();  // Another section tells of it.
  } else if (const std::optional<std::size_t> entry = mpi_entry(profile_, path)) {
    hidden = *entry + 1;
  } else {
    const auto is_runtime_call = [&](Id site) { return is_runtime_[site] && !is_startup_[site]; };
    for (std::size_t index = 0; index < path.sites.size() && is_runtime_[path.sites[index]]; ++index) {
      if (is_runtime_call(path.sites[index])) hidden = index;
    }
  }
  CountedStack stack;
  for (std::size_t index = 0; index < path.sites.size(); ++index) {
    const Id place = of_site(path.sites[index]);
    if (is_startup_[place] || is_listed_[place]) continue;
    is_listed_[place] = true;
    stack.places.push_back(place);
    if (index < hidden) ++stack.hidden;
  }
  for (const Id place : stack.places) is_listed_[place] = false;
  return stack;
}

std::vector<std::vector<Id>> Places::traces_on(const std::vector<Id>& places) const {
  std::vector<std::vector<Id>> traces(places.size());
  std::vector<std::vector<Id>*> list_of(classes_.size());
  for (std::size_t index = 0; index < places.size(); ++index) list_of[places[index]] = &traces[index];
  for (Id trace = 0; trace < stacks_.size(); ++trace) {
    for (const Id place : stacks_[trace].places) {
      if (list_of[place] != nullptr) list_of[place]->push_back(trace);
    }
  }
  return traces;
}

std::string Places::name_of(Id place, const std::vector<Id>& traces) const {
  std::string name(profile_.name_of(profile_.sites[place]));
  if (is_named(profile_, profile_.sites[place])) return name;
  const Id heaviest = std::ranges::max(traces, {}, [&](Id trace) { return stacks_[trace].weight; });
  const std::vector<Id>& sites = profile_.path_of(profile_.traces[heaviest]).sites;
  const auto caller =
      std::find_if(std::ranges::find(sites, place, [&](Id site) { return of_site(site); }), sites.end(),
                   [&](Id site) { return is_named(profile_, profile_.sites[site]); });
  return caller == sites.end() ? name
                               : fmt::format("{} under {}", name, profile_.name_of(profile_.sites[*caller]));
}

}  // namespace stackshot
