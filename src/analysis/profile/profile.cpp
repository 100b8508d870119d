#include "stackshot/analysis/profile/profile.hpp"
#include "stackshot/analysis/profile/folding.hpp"

#include <algorithm>
#include <utility>

#include "model.hpp"
#include "stackshot/analysis/profile/idle.hpp"
#include "stackshot/analysis/profile/sites.hpp"
#include "stackshot/knowledge/libraries.hpp"

namespace stackshot {
namespace {

/// For each frame, whether its function, file or module matches one of the patterns.
std::vector<bool> matching_frames(const Profile& profile, const std::vector<Pattern>& patterns) {
  const Recording& recording = profile.recording;
  std::vector<bool> frames(recording.frames.size());
  if (patterns.empty()) return frames;
  const auto path_matches = [&](std::string_view path) {
    return any_matches(patterns, path) || any_matches(patterns, path.substr(path.rfind('/') + 1));
  };
  std::vector<bool> files;
  files.reserve(recording.files.size());
  for (const SourceFile& file : recording.files) files.push_back(path_matches(file.path));
  // A module's folder says nothing about its code, and would make a program in ~/solver/ match `solve`.
  std::vector<bool> functions;
  for (Id id = 0; id < recording.functions.size(); ++id) {
    const Module& module = recording.modules[recording.functions[id].module];
    functions.push_back(any_matches(patterns, profile.names[id].plain) ||
                        any_matches(patterns, profile.function_name(id)) ||
                        any_matches(patterns, module.name()));
  }
  for (Id id = 0; id < frames.size(); ++id) {
    const Frame& frame = recording.frames[id];
    frames[id] = functions[frame.function] || (frame.file && files[*frame.file]);
  }
  return frames;
}

/// What --ignore and --focus say of each path. They see the frames that --hide is about to remove.
std::vector<Verdict> judge_paths(const Profile& profile) {
  const std::vector<bool> ignored = matching_frames(profile, profile.selection.ignore);
  std::vector<std::vector<bool>> steps;
  steps.reserve(profile.selection.focus.size());
  for (const Pattern& pattern : profile.selection.focus) steps.push_back(matching_frames(profile, {pattern}));
  std::vector<Verdict> verdicts;
  for (const Path& path : profile.paths) {
    std::size_t step = 0;
    for (auto frame = path.frames.rbegin(); frame != path.frames.rend() && step < steps.size(); ++frame) {
      if (steps[step][*frame]) ++step;
    }
    const bool is_ignored = std::ranges::any_of(path.frames, [&](Id frame) { return ignored[frame]; });
    verdicts.push_back(is_ignored             ? Verdict::ignored
                       : step == steps.size() ? Verdict::matched
                                              : Verdict::unmatched);
  }
  return verdicts;
}

void hide_frames_and_find_sites(Profile& profile) {
  const std::vector<bool> hidden = matching_frames(profile, profile.selection.hide);
  const std::vector<bool> folded = find_folded_frames(profile);
  const auto is_hidden = [&](Id frame) { return hidden[frame] || folded[frame]; };
  for (Path& path : profile.paths) {
    const auto renumber = [&](std::size_t& index) {
      index -= std::size_t(
          std::count_if(path.frames.begin(), path.frames.begin() + std::ptrdiff_t(index), is_hidden));
    };
    if (path.joined_at) renumber(*path.joined_at);
    std::ranges::for_each(path.joined_again_at, renumber);
    std::erase_if(path.frames, is_hidden);
    for (const Id frame : path.frames) path.sites.push_back(profile.site_of_frame[frame]);
  }
}

}  // namespace

Profile analyze(const Recording& recording, const Selection& selection) {
  Profile profile{recording, selection, name_functions(recording)};
  find_sites(profile);
  JobModel model = model_job(profile);
  model.is_idle = find_idle_threads(profile, {});
  profile.model = std::make_shared<const JobModel>(std::move(model));
  profile.verdicts = judge_paths(profile);
  hide_frames_and_find_sites(profile);
  return reselect(std::move(profile), selection);
}

}  // namespace stackshot
