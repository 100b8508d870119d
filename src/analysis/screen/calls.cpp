// What a line's time is spent in.

#include <algorithm>
#include <map>

#include "stackshot/analysis/profile/tally.hpp"

#include "stackshot/analysis/screen/autodiff.hpp"
#include "stackshot/analysis/screen/parts.hpp"
#include "stackshot/knowledge/openmp.hpp"

namespace stackshot {
namespace {

/// An inner call is named where it has this much of its wrapper's time.
constexpr double kMostOfWrapper = 0.4;

bool is_named(const Profile& profile, const Site& site) {
  return !profile.recording.functions[*site.function].name.empty();
}

/// Code that mostly passes a call on: a template, a script's library, or the glue between that and native
/// code.
bool is_wrapper(const Profile& profile, const Site& site) {
  const Module& module = profile.recording.modules[site.module];
  return is_script(site.language) || is_template_library(profile.names[*site.function].plain) ||
         is_extension_module(module) || is_interpreter(module);
}

/// All instances of a container's method are one call to its user.
std::string call_name(const Profile& profile, const Site& site) {
  const Id function = *site.function;
  if (profile.recording.functions[function].name.empty()) {
    return std::string(profile.module_of(site));
  }
  const std::string& plain = profile.names[function].plain;
  return is_template_library(plain) && !profile.selection.full_names ? plain
                                                                     : profile.function_name(function);
}

/// The index of the first library frame inside the innermost frame of `site`. OpenMP's runtime does not
/// count where it only leads to a region's body.
std::optional<std::size_t> first_library_frame(const Profile& profile, const Path& path, Id site) {
  auto index = static_cast<std::size_t>(std::ranges::find(path.sites, site) - path.sites.begin());
  const std::size_t depth = library_depth(profile, path);
  while (index-- > 0) {
    const Site& inner = profile.sites[path.sites[index]];
    if (inner.mine) continue;
    if (index < depth || !is_openmp_runtime(profile.recording, profile.recording.functions[*inner.function]))
      return index;
  }
  return std::nullopt;
}

/// The first real call inside the frame at `index`. A stripped library's own name says less than that of a
/// function that it calls, and a script's user has heard only of functions that have names.
std::optional<std::size_t> real_call(const Profile& profile, const Path& path, std::size_t index) {
  const Site& outer = profile.sites[path.sites[index]];
  const bool needs_name =
      !is_named(profile, outer) || !is_template_library(profile.names[*outer.function].plain);
  std::optional<std::size_t> glue;
  while (index-- > 0) {
    const Site& inner = profile.sites[path.sites[index]];
    if (inner.mine) break;
    if (needs_name && !is_named(profile, inner)) continue;
    if (!is_wrapper(profile, inner)) return index;
    if (!glue && is_script(outer.language) && is_extension_module(profile.recording.modules[inner.module]))
      glue = index;
  }
  return glue;
}

/// NumPy and others enter their script functions through native code, whose name no script has written.
std::size_t past_dispatch(const Profile& profile, const Path& path, std::size_t first) {
  for (std::size_t index = first + 1; index-- > 0;) {
    const Site& site = profile.sites[path.sites[index]];
    if (site.mine || !is_wrapper(profile, site)) break;
    if (is_script(site.language)) return index;
  }
  return first;
}

std::optional<Part> main_inner_call(const Profile& profile, const Tally<std::string>& calls,
                                    const Share& whole) {
  const auto ranked = calls.ranked(profile);
  if (ranked.empty() || !is_seen_enough(profile, ranked[0].share) ||
      ranked[0].share.seconds < kMostOfWrapper * whole.seconds)
    return std::nullopt;
  return Part{ranked[0].key, ranked[0].share, ranked[0].traces};
}

}  // namespace

std::vector<LibraryCall> library_calls(const Profile& profile, Id site, const std::vector<Id>& traces) {
  Tally<std::string> firsts;
  std::map<std::string, Tally<std::string>> inners;
  for (const Id trace : traces) {
    const Path& path = profile.path_of(profile.traces[trace]);
    std::optional<std::size_t> first = first_library_frame(profile, path, site);
    if (!first) continue;
    const auto site_at = [&](std::size_t index) -> const Site& { return profile.sites[path.sites[index]]; };
    if (path.wait != OpenMpWait::none && *first + 1 == library_depth(profile, path)) {
      firsts.add("waiting in OpenMP", trace);
    } else if (profile.recording.frames[path.frames[*first + 1]].role == FrameRole::reverse) {
      firsts.add(reverse_call_name(profile, path, *first), trace);
    } else {
      if (is_script(profile.sites[site].language)) first = past_dispatch(profile, path, *first);
      if (!is_named(profile, site_at(*first))) first = real_call(profile, path, *first).value_or(*first);
      const std::string name = call_name(profile, site_at(*first));
      firsts.add(name, trace);
      const auto inner =
          is_wrapper(profile, site_at(*first)) ? real_call(profile, path, *first) : std::nullopt;
      if (inner) inners[name].add(call_name(profile, site_at(*inner)), trace);
    }
  }
  std::vector<LibraryCall> calls;
  for (const auto& first : firsts.ranked(profile)) {
    if (!is_seen_enough(profile, first.share)) break;
    calls.push_back(
        {{first.key, first.share, first.traces}, main_inner_call(profile, inners[first.key], first.share)});
  }
  return calls;
}

}  // namespace stackshot
