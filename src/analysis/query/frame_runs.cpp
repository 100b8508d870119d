#include "stackshot/analysis/query/frame_runs.hpp"

#include <algorithm>
#include <set>

#include "stackshot/analysis/screen/parts.hpp"

namespace stackshot {
namespace {

/// A shorter run is as quick to read as the line that would stand for it.
constexpr std::size_t kShortestFold = 2;

/// Library frames stay where the user's code enters or leaves them, and at the leaf. With no own code on
/// the stack, only the insides of template libraries go.
bool is_library_detail(const Profile& profile, const Path& path, std::size_t index, bool has_own_code) {
  const auto site = [&](std::size_t at) -> const Site& { return profile.sites[path.sites[at]]; };
  const auto is_template = [&](std::size_t at) {
    return site(at).function && is_template_library(profile.names[*site(at).function].plain);
  };
  if (site(index).mine || index == 0) return false;
  const bool is_outermost = index + 1 == path.sites.size();
  if (!has_own_code) {
    return !is_outermost && profile.recording.frames[path.frames[index]].inlined && is_template(index) &&
           is_template(index + 1);
  }
  if (is_outermost) return true;
  const bool enters_module =
      site(index).module != site(index + 1).module && !is_startup(profile, site(index));
  return !site(index + 1).mine && !enters_module;
}

}  // namespace

std::vector<FrameRun> fold_path(const Profile& profile, const Path& path, const SiteGroup& keep) {
  using Kind = FrameRun::Kind;
  const bool has_own_code = library_depth(profile, path) < path.sites.size();
  std::vector<FrameRun> runs;
  std::set<Id> seen;
  for (std::size_t index = 0; index < path.sites.size(); ++index) {
    const Id site = path.sites[index];
    const bool is_repeat = !seen.insert(site).second;
    const bool is_detail =
        (is_repeat || !keep.has(site)) && is_library_detail(profile, path, index, has_own_code);
    const bool in_recursion = !runs.empty() && runs.back().kind == Kind::recursion;
    const Kind kind = is_repeat && (in_recursion || !is_detail) ? Kind::recursion
                      : is_detail                               ? Kind::library
                                                                : Kind::shown;
    const bool is_join = index == path.joined_at || std::ranges::binary_search(path.joined_again_at, index);
    if (runs.empty() || runs.back().kind != kind || is_join) runs.push_back({kind, index, 0});
    ++runs.back().count;
  }
  for (FrameRun& run : runs) {
    if (run.count < kShortestFold + (run.kind == Kind::recursion ? 1 : 0)) run.kind = Kind::shown;
  }
  return runs;
}

}  // namespace stackshot
