#include "stackshot/analysis/profile/profile.hpp"

#include <algorithm>
#include <utility>

#include "stackshot/analysis/profile/openmp.hpp"
#include "stackshot/analysis/profile/sites.hpp"

#include "activity.hpp"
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

/// A script's frames and its interpreter's tell of the same time, so only one of the two is shown.
bool is_other_level(const Profile& profile, const Frame& frame) {
  if (!profile.selection.interpreter_frames) return frame.role == FrameRole::interpreter;
  return is_script(profile.recording.functions[frame.function].language);
}

void find_paths(Profile& profile) {
  const Recording& recording = profile.recording;
  for (Id id = 0; id < recording.stacks.size(); ++id)
    profile.paths.push_back({id, recording.stacks[id].frames});
  profile.path_of_sample.reserve(recording.samples.size());
  for (const Sample& sample : recording.samples) profile.path_of_sample.push_back(sample.stack);
}

/// What --ignore and --focus say of each path. They see the frames that --hide is about to remove.
std::vector<Verdict> judge_paths(const Profile& profile) {
  const std::vector<bool> ignored = matching_frames(profile, profile.selection.ignore);
  std::vector<std::vector<bool>> steps;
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
  std::vector<bool> hidden = matching_frames(profile, profile.selection.hide);
  for (Id id = 0; id < hidden.size(); ++id) {
    if (is_other_level(profile, profile.recording.frames[id])) hidden[id] = true;
  }
  const auto is_hidden = [&](Id frame) { return hidden[frame]; };
  for (Path& path : profile.paths) {
    if (path.joined_at) {
      *path.joined_at -= static_cast<std::size_t>(std::count_if(
          path.frames.begin(), path.frames.begin() + std::ptrdiff_t(*path.joined_at), is_hidden));
    }
    std::erase_if(path.frames, is_hidden);
    for (const Id frame : path.frames) path.sites.push_back(profile.site_of_frame[frame]);
  }
}

}  // namespace

Profile analyze(const Recording& recording, const Selection& selection) {
  Profile profile{recording, selection, name_functions(recording)};
  find_sites(profile);
  find_paths(profile);
  join_openmp_workers(profile);
  find_wait_calls(profile);
  profile.verdicts = judge_paths(profile);
  hide_frames_and_find_sites(profile);
  return reselect(std::move(profile), selection);
}

}  // namespace stackshot
