#pragma once

#include <set>

#include "stackshot/capture/live_capture.hpp"
#include "stackshot/process/live/cgroup.hpp"
#include "stackshot/sampler/placement.hpp"
#include "stackshot/sampler/process_tree.hpp"
#include "stackshot/sampler/thread_sampler.hpp"

namespace stackshot {

/// Takes the instants of the processes that are sampled together.
class Job {
 public:
  using Scope = ProcessTree::Scope;

  Job(std::vector<LiveProcess> targets, Scope scope, const Symbolizer& symbolizer,
      Stops stops = Stops::where_safe);

  /// Gets ready, so that the first instant is as quick as the rest.
  void open_window();
  /// Instants are taken only from within such a step, and end it: see LiveCapture::repeat.
  void repeat(const std::function<bool()>& step) { capture_.repeat(step); }
  /// It has no samples where the instant is missed: another tracer has the targets, or they have ended.
  RawInstant take_instant();
  /// Adds the pauses since the last call, and sets all else that is known of the window's processes.
  void account(RawWindow& window);
  /// Lets go of what only a window needs.
  void close_window();

  bool has_ended() const { return tree_.targets_have_ended(); }
  std::size_t frames_held() { return pool_.frames(); }

 private:
  void sample_known_threads();
  void collect(WatchedProcess& process, bool is_traced, RawInstant& instant, cpu_set_t& processors);

  SharedReaders shared_;
  ProcessTree tree_;
  LiveCapture capture_;
  StackPool pool_;
  ThreadSampler sampler_{capture_.source(), shared_.unwinder, pool_};
  Placement placement_;

  // Of the open window.
  std::set<std::string> notes_;
  std::set<pid_t> mpi_ranks_;
  ThrottleMeter throttle_;
};

/// Lifts the soft limit on open files, so that each thread's can stay open. Call it after any launch.
void allow_many_descriptors();

}  // namespace stackshot
