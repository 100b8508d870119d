#pragma once

#include <list>
#include <set>

#include "stackshot/sampler/thread_sampler.hpp"

namespace stackshot {

/// The processes that are sampled together.
class Job {
 public:
  struct Scope {
    bool descendants = false;
    /// We are the reaper of a launched command's orphans, so our children are its descendants, but for this.
    std::optional<pid_t> own_helper;
  };

  Job(std::vector<LiveProcess> targets, Scope scope, const Symbolizer& symbolizer);

  /// Gets ready, so that the first instant is as quick as the rest.
  void open_window();
  /// Instants are taken only from within such a step, and end it: see Tracer::repeat.
  void repeat(const std::function<bool()>& step) { sampler_.tracer().repeat(step); }
  /// Empty where the instant is missed: another tracer has the targets, or they have ended.
  std::vector<RawSample> take_instant();
  /// Adds the pauses and notes since the last call.
  void account(RawWindow& window);
  /// Lets go of what only a window needs.
  void close_window();

  bool has_ended() const;
  std::size_t frames_held() { return sampler_.pool().frames(); }

 private:
  void add_descendants(WatchedProcess& parent);
  void add_orphans();
  void add_process(pid_t pid);
  void collect(WatchedProcess& process, bool is_traced, std::vector<RawSample>& samples);

  Scope scope_;
  ModuleFinder finder_;
  Remarks remarks_;
  ThreadSampler sampler_;
  std::list<WatchedProcess> processes_;
  std::set<pid_t> pids_;
  std::map<pid_t, std::shared_ptr<const Process>> targets_;
};

/// Lifts the soft limit on open files, so that each thread's can stay open. Call it after any launch.
void allow_many_descriptors();

}  // namespace stackshot
