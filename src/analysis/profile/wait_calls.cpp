// Which library call, if any, a stack waits in.

#include "activity.hpp"
#include "stackshot/knowledge/libraries.hpp"
#include "stackshot/knowledge/mpi.hpp"
#include "stackshot/knowledge/openmp.hpp"

namespace stackshot {
namespace {

/// What a function says of the samples that it is on.
struct Clue {
  WaitCall call = WaitCall::none;
  bool is_plumbing = false;  // A wait may lie outside it and still be all that the thread does.
};

Clue clue_of(const Profile& profile, Id id) {
  const Function& function = profile.recording.functions[id];
  const Module& module = profile.recording.modules[function.module];
  const std::string& name = profile.names[id].plain;
  if (!module.is_program && is_mpi_wait(name)) return {WaitCall::mpi};
  return {wait_call_of(name), is_runtime_module(module) || is_openmp_runtime(profile.recording, function) ||
                                  name.starts_with('_') || name.find("futex") != std::string::npos};
}

/// The outermost wait in the run of plumbing at the leaf, unless MPI or an interpreter's lock lies outside
/// it.
WaitCall call_on(const Profile& profile, const Path& path, const std::vector<Clue>& clues) {
  WaitCall call = WaitCall::none;
  bool is_at_leaf = true;
  for (const Id id : path.frames) {
    const Id function = profile.recording.frames[id].function;
    const Clue& clue = clues[function];
    if (profile.own_frames[id]) break;
    if (clue.call == WaitCall::mpi) return clue.call;
    if (clue.call != WaitCall::none &&
        (is_at_leaf || is_script(profile.recording.functions[function].language)))
      call = clue.call;
    is_at_leaf &= clue.is_plumbing;
  }
  return call;
}

}  // namespace

void find_wait_calls(Profile& profile) {
  std::vector<Clue> clues;
  for (Id id = 0; id < profile.recording.functions.size(); ++id) clues.push_back(clue_of(profile, id));
  for (Path& path : profile.paths) path.call = call_on(profile, path, clues);
}

}  // namespace stackshot
