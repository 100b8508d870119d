#pragma once

#include <set>

#include "stackshot/capture/camera.hpp"
#include "stackshot/process/live/cgroup.hpp"
#include "stackshot/sampler/awaited_processes.hpp"
#include "stackshot/sampler/process_tree.hpp"
#include "stackshot/sampler/setup.hpp"
#include "stackshot/sampler/thread_sampler.hpp"

namespace stackshot {

/// Takes the instants of the processes that are sampled together.
class Job {
 public:
  using Scope = ProcessTree::Scope;

  Job(std::vector<LiveProcess> targets, Scope scope, const Symbolizer& symbolizer, bool no_stop);

  /// Gets ready, so that the first instant is as quick as the rest.
  void open_window();
  /// Instants are taken only from within such a step, and end it: see Camera::repeat.
  void repeat(const std::function<bool()>& step) { camera_.repeat(step); }
  /// It has no samples where the instant is missed: another tracer has the targets, or they have ended.
  RawInstant take_instant();
  /// Adds the pauses since the last call, and sets all else that is known of the window's processes.
  void account(RawWindow& window);
  /// Lets go of what only a window needs.
  void close_window();

  bool has_ended() const { return tree_.targets_have_ended(); }
  std::size_t frames_held() { return pool_.frames(); }

 private:
  void sample_known_processes(bool may_have_grown);
  void sample_new_processes();
  /// Why the process gives no samples at this instant, or nothing.
  static std::optional<std::string> reason_to_leave_out(WatchedProcess& process);
  void collect(WatchedProcess& process, RawInstant& instant, cpu_set_t& processors);

  SharedReaders shared_;
  ProcessTree tree_;
  Camera camera_;
  StackPool pool_;
  ThreadSampler sampler_{camera_, shared_.unwinder, pool_};
  AwaitedProcesses awaited_;

  // Of the open window.
  std::set<std::string> notes_;
  std::set<pid_t> mpi_ranks_;
  ThrottleMeter throttle_;
  SetupMeter setup_;
};

/// Lifts the soft limit on open files, so that each thread's can stay open. Call it after any launch.
void allow_many_descriptors();

}  // namespace stackshot
