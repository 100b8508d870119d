#include "stackshot/analysis/profile/folding.hpp"

#include <algorithm>
#include <set>

#include "stackshot/analysis/profile/threads.hpp"
#include "stackshot/knowledge/glue.hpp"
#include "stackshot/knowledge/libraries.hpp"
#include "stackshot/knowledge/scripts.hpp"

namespace stackshot {
namespace {

/// For each frame, whether it is IPython's or the kernel's. Empty for a recording with no cell.
std::vector<bool> kernel_frames(const Recording& recording) {
  std::vector<bool> files, frames;
  if (std::ranges::none_of(recording.files, is_cell_name, &SourceFile::path)) return frames;
  for (const SourceFile& file : recording.files) files.push_back(is_notebook_kernel_file(file.path));
  for (const Frame& frame : recording.frames) {
    // The kernel wraps every thread that a cell starts in that function.
    frames.push_back(frame.file && files[*frame.file] &&
                     !recording.functions[frame.function].name.ends_with(".run_closure"));
  }
  return frames;
}

/// Marks the libraries' frames outside each stack's outermost cell, and IPython's between a cell and the
/// next, as under %%time.
void fold_kernel(const Profile& profile, std::vector<bool>& folded) {
  const Recording& recording = profile.recording;
  const std::vector<bool> is_kernels = kernel_frames(recording);
  if (is_kernels.empty()) return;
  const auto in_kernel = [&](Id id) { return is_kernels[id]; };
  const auto is_in_cell = [&](Id id) {
    const std::optional<Id> file = recording.frames[id].file;
    return file && is_cell_name(recording.files[*file].path);
  };
  for (const Stack& stack : recording.stacks) {
    const auto outermost = std::find_if(stack.frames.rbegin(), stack.frames.rend(), is_in_cell);
    // A thread that a cell has started has no kernel outside it.
    if (outermost == stack.frames.rend() || std::none_of(stack.frames.rbegin(), outermost, in_kernel))
      continue;
    for (auto id = stack.frames.rbegin(); id != stack.frames.rend(); ++id) {
      if (!profile.own_frames[*id] && (id < outermost || in_kernel(*id))) folded[*id] = true;
    }
  }
}

}  // namespace

std::vector<bool> find_folded_frames(const Profile& profile) {
  const Recording& recording = profile.recording;
  const bool has_scripts = std::ranges::any_of(recording.functions, is_script, &Function::language);
  std::vector<bool> folded;
  folded.reserve(recording.frames.size());
  for (const Frame& frame : recording.frames) {
    // A script's frames and its interpreter's tell of the same time, so only one of the two is shown.
    folded.push_back(
        profile.selection.interpreter_frames
            ? is_script(recording.functions[frame.function].language)
            : frame.role == FrameRole::interpreter ||
                  (has_scripts && is_binding_glue(recording, frame, profile.names[frame.function].plain)));
  }
  if (!profile.selection.interpreter_frames) fold_kernel(profile, folded);
  return folded;
}

void leave_out_kernel(const Profile& profile, std::vector<Id>& samples) {
  const Recording& recording = profile.recording;
  const std::vector<bool> is_kernels = kernel_frames(recording);
  if (is_kernels.empty()) return;
  std::vector<bool> has_kernel, has_own;
  for (const Stack& stack : recording.stacks) {
    has_kernel.push_back(std::ranges::any_of(stack.frames, [&](Id id) { return is_kernels[id]; }));
    has_own.push_back(std::ranges::any_of(stack.frames, [&](Id id) { return profile.own_frames[id]; }));
  }
  std::set<Id> kernels;
  for (const Sample& sample : recording.samples) {
    if (has_kernel[sample.stack]) kernels.insert(recording.threads[sample.thread].process);
  }
  const auto is_left_out = [&](Id id) {
    const Sample& sample = recording.samples[id];
    const Thread& thread = recording.threads[sample.thread];
    if (thread.name.starts_with("ZMQbg/")) return kernels.contains(thread.process);
    // After a cell, the main thread draws its plots and formats its result.
    return has_kernel[sample.stack] && !has_own[sample.stack] &&
           (sample.state == ThreadState::blocked || !is_main_thread(recording, sample.thread));
  };
  if (!std::ranges::all_of(samples, is_left_out)) std::erase_if(samples, is_left_out);
}

}  // namespace stackshot
