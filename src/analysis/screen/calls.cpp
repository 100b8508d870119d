// What a line's time is spent in.

#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "stackshot/analysis/profile/tally.hpp"

#include "stackshot/analysis/screen/autodiff.hpp"
#include "stackshot/analysis/screen/parts.hpp"
#include "stackshot/knowledge/openmp.hpp"

namespace stackshot {
namespace {

/// Code that mostly passes a call on: a template, a script's library, or the glue between that and native
/// code.
bool is_wrapper(const Profile& profile, const Site& site) {
  const Module& module = profile.recording.modules[site.module];
  return is_script(site.language) || is_template_library(profile.names[*site.function].plain) ||
         is_extension_module(module) || is_interpreter(module);
}

/// A function as a program calls it: memmove for __memmove_avx_unaligned_erms, and exp for the linker's
/// exp@plt or the vector routine _ZGVbN2v_exp_sse4.
std::string as_called(const Module& module, std::string name) {
  static const RE2 jump("@plt$");
  static const RE2 vector(R"(_ZGV[a-z][MN][\dx]+[a-z\d]+_([a-z][a-z\d]*)(?:_(?:avx|sse|knl|skx)\w*)?)");
  static const RE2 inner(
      R"(__(?:GI_+|isoc\d\d_|libc_|ieee754_)*([a-z][a-z\d]*)(?:_(?:avx|evex|s?sse|erms|fma|a?simd|sve|generic|internal|finite)\w*)?)");
  RE2::Replace(&name, jump, "");
  std::string outer;
  if (name.starts_with("_ZGV") && RE2::FullMatch(name, vector, &outer)) return outer;
  return name.starts_with("__") && RE2::FullMatch(name, inner, &outer) && is_runtime_module(module) ? outer
                                                                                                    : name;
}

/// All instances of a container's method are one call to its user.
std::string call_name(const Profile& profile, const Site& site) {
  const Id function = *site.function;
  if (profile.recording.functions[function].name.empty()) {
    return std::string(profile.module_of(site));
  }
  const std::string& plain = profile.names[function].plain;
  if (profile.selection.full_names) return profile.function_name(function);
  if (is_template_library(plain)) return plain;
  return is_script(site.language)
             ? plain
             : as_called(profile.recording.modules[site.module], profile.function_name(function));
}

/// The index of the frame that the innermost frame of `place` calls. OpenMP's runtime does not count where it
/// only leads to a region's body.
std::optional<std::size_t> callee_of(const Profile& profile, const Places& places, const Path& path,
                                     Id place) {
  const auto frame = std::ranges::find(path.sites, place, [&](Id site) { return places.of_site(site); });
  const std::size_t depth = library_depth(profile, path);
  for (auto index = static_cast<std::size_t>(frame - path.sites.begin()); index-- > 0;) {
    const Function& function = profile.recording.functions[*profile.sites[path.sites[index]].function];
    if (index < depth || !is_openmp_runtime(profile.recording, function)) return index;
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
std::size_t past_dispatch(const Profile& profile, const Places& places, const Path& path, std::size_t first) {
  for (std::size_t index = first + 1; index-- > 0;) {
    const Site& site = profile.sites[path.sites[index]];
    if (site.mine || !is_wrapper(profile, site)) break;
    if (is_script(site.language) && places.classes()[path.sites[index]] == PlaceClass::library) return index;
  }
  return first;
}

std::optional<Part> main_inner_call(const Profile& profile, const Tally<std::string>& calls,
                                    const Share& whole) {
  const auto ranked = calls.ranked(profile);
  if (ranked.empty() || !is_seen_enough(profile, ranked[0].share) ||
      2 * ranked[0].share.seconds < whole.seconds)
    return std::nullopt;
  return Part{ranked[0].key, ranked[0].share, ranked[0].traces};
}

}  // namespace

std::optional<NamedCall> call_on(const Profile& profile, const Places& places, const Path& path, Id place) {
  std::optional<std::size_t> first = callee_of(profile, places, path, place);
  if (!first) return std::nullopt;
  const auto site_at = [&](std::size_t index) -> const Site& { return profile.sites[path.sites[index]]; };
  if (path.wait != OpenMpWait::none && *first + 1 == library_depth(profile, path))
    return NamedCall{"waiting in OpenMP"};
  if (profile.recording.frames[path.frames[*first + 1]].role == FrameRole::reverse)
    return NamedCall{reverse_call_name(profile, path, *first)};
  if (site_at(*first).mine) return NamedCall{std::string(profile.name_of(site_at(*first)))};
  if (is_script(profile.sites[place].language)) first = past_dispatch(profile, places, path, *first);
  if (!is_named(profile, site_at(*first))) first = real_call(profile, path, *first).value_or(*first);
  // Inside a stripped module, only an address can say more than the row does.
  const bool is_stripped =
      !is_named(profile, site_at(*first)) && site_at(0).module == profile.sites[place].module;
  const auto inner = is_wrapper(profile, site_at(*first)) ? real_call(profile, path, *first) : std::nullopt;
  return NamedCall{
      is_stripped ? std::string(profile.name_of(site_at(0))) : call_name(profile, site_at(*first)),
      inner ? call_name(profile, site_at(*inner)) : ""};
}

std::vector<LibraryCall> library_calls(const Profile& profile, const Places& places, Id place,
                                       const std::vector<Id>& traces) {
  Tally<std::string> firsts;
  std::map<std::string, Tally<std::string>> inners;
  for (const Id trace : traces) {
    const std::optional<NamedCall> call =
        call_on(profile, places, profile.path_of(profile.traces[trace]), place);
    if (call) firsts.add(call->name, trace);
    if (call && !call->inner.empty()) inners[call->name].add(call->inner, trace);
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
