#include "activity.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "stackshot/analysis/profile/threads.hpp"
#include "stackshot/knowledge/launchers.hpp"
#include "stackshot/knowledge/libraries.hpp"

#include "stackshot/knowledge/openmp.hpp"

namespace stackshot {
namespace {

class Judge {
 public:
  Judge(const Profile& profile, const std::vector<Id>& samples)
      : profile_(profile), recording_(profile.recording), samples_(samples) {
    for (const Process& process : recording_.processes) {
      pids_.emplace(process.window, process.pid);
      parents_.emplace(process.window, process.parent_pid);
    }
    for (const Id id : samples) {
      const Sample& sample = recording_.samples[id];
      if (sample.object && sample.syscall && blocker_of(recording_, sample) == Blocker::pipe)
        pipe_ends_.insert(pipe_end(sample, false));
    }
  }

  JobActivity run() && {
    activity_.doing.resize(recording_.samples.size());
    activity_.habits.resize(recording_.threads.size());
    describe_paths();
    describe_threads();
    for (const Id id : samples_) {
      const Doing doing = activity_.doing[id] = doing_of(id);
      Habits& habits = activity_.habits[recording_.samples[id].thread];
      ++habits.counts[static_cast<std::size_t>(doing)];
      ++habits.samples;
    }
    find_roles();
    compare_threads();
    return std::move(activity_);
  }

 private:
  std::pair<std::string_view, bool> pipe_end(const Sample& sample, bool other) const {
    return {recording_.objects[*sample.object].name,
            is_input_call(recording_.syscalls[*sample.syscall]) != other};
  }

  Doing doing_of(Id id) const {
    const Sample& sample = recording_.samples[id];
    const Path& path = profile_.paths[profile_.path_of_sample[id]];
    if (path.call == WaitCall::mpi) return Doing::mpi;
    if (path.call == WaitCall::spin || path.wait != OpenMpWait::none) return Doing::condition;
    Blocker blocker = blocker_of(recording_, sample);
    // Some kernels do not tell the system call.
    if (!sample.syscall && sample.state == ThreadState::blocked && path.call != WaitCall::none)
      blocker = Blocker::thread;
    if (sample.state == ThreadState::running || (sample.state == ThreadState::stopped && !sample.syscall)) {
      // On a busy machine a thread is seen between its waking and its return, with no work yet to do.
      const bool is_waking = blocker == Blocker::thread
                                 ? path.call == WaitCall::lock || path.call == WaitCall::timed
                                 : sample.syscall && is_sleep_call(recording_.syscalls[*sample.syscall]);
      if (!is_waking) return Doing::work;
    }
    if (blocker == Blocker::disk)
      return sample.in_page_fault || activity_.habits[sample.thread].is_main ? Doing::disk : Doing::pause;
    if (blocker == Blocker::child || activity_.habits[sample.thread].in_launcher) return Doing::child;
    switch (blocker) {
      case Blocker::thread:
        if (path.call == WaitCall::join) return Doing::join;
        if (path.call == WaitCall::lock || sample.waits_for) return Doing::lock;
        return path.call == WaitCall::timed ? Doing::timed : Doing::condition;
      case Blocker::pipe:
        return wait_on_pipe(sample);
      case Blocker::poll:
        return Doing::poll;
      case Blocker::request:
        return Doing::request;
      case Blocker::event:
        return Doing::event;
      default:
        return Doing::pause;
    }
  }

  Doing wait_on_pipe(const Sample& sample) const {
    const Process& process = recording_.process_of(sample);
    if (pids_.contains({process.window, process.parent_pid}) ||
        parents_.contains({process.window, process.pid}))
      return Doing::other_process;
    return sample.object && pipe_ends_.contains(pipe_end(sample, true)) ? Doing::condition : Doing::pipe;
  }

  void describe_paths() {
    std::vector<bool> is_openmp;
    for (const Function& function : recording_.functions)
      is_openmp.push_back(is_openmp_runtime(recording_, function));
    for (const Path& path : profile_.paths) {
      const std::vector<Id>& frames = recording_.stacks[path.stack].frames;
      activity_.has_own_code.push_back(
          std::ranges::any_of(frames, [&](Id id) { return profile_.own_frames[id]; }));
      activity_.in_openmp.push_back(
          std::ranges::any_of(frames, [&](Id id) { return is_openmp[recording_.frames[id].function]; }));
    }
  }

  void describe_threads() {
    std::vector<std::size_t> lives(recording_.threads.size());
    for (const Sample& sample : recording_.samples) ++lives[sample.thread];
    std::vector<std::size_t> longest(recording_.processes.size());
    bool counts_queueing = false;
    for (Id id = 0; id < lives.size(); ++id) {
      const Thread& thread = recording_.threads[id];
      longest[thread.process] = std::max(longest[thread.process], lives[id]);
      counts_queueing |= thread.usage && thread.usage->queued > 0;
    }
    for (Id id = 0; id < lives.size(); ++id) {
      const Thread& thread = recording_.threads[id];
      Habits& habits = activity_.habits[id];
      habits.is_main = is_main_thread(recording_, id);
      habits.is_brief = !habits.is_main && 2 * lives[id] <= longest[thread.process];
      habits.in_launcher = is_launcher(recording_.processes[thread.process].command);
      // Processor time is counted in ticks, but every waking adds some time in the run queue.
      habits.never_woke = counts_queueing && thread.usage &&
                          thread.usage->user + thread.usage->kernel + thread.usage->queued == 0;
    }
  }

  /// The outermost own function, or without line information the program's outermost.
  std::optional<Id> role_on(const Stack& stack) const {
    std::optional<Id> role;
    for (auto id = stack.frames.rbegin(); id != stack.frames.rend() && stack.end != StackEnd::cut; ++id) {
      const Frame& frame = recording_.frames[*id];
      if (profile_.own_frames[*id]) return frame.function;
      if (!role && recording_.module_of(frame).is_program && frame.role == FrameRole::plain &&
          !is_startup_function(profile_.names[frame.function].plain)) {
        role = frame.function;
      }
    }
    return role;
  }

  void find_roles() {
    std::vector<bool> is_done(recording_.threads.size());
    std::set<Id> working;
    for (const Id id : samples_) {
      const Sample& sample = recording_.samples[id];
      if (is_done[sample.thread]) continue;
      Habits& habits = activity_.habits[sample.thread];
      habits.role = role_on(recording_.stacks[sample.stack]);
      is_done[sample.thread] = habits.role || activity_.doing[id] != Doing::work;
      if (habits.role && habits.part(Doing::work) > 0) working.insert(*habits.role);
    }
    for (Habits& habits : activity_.habits)
      habits.role_works = habits.part(Doing::work) > 0 || (habits.role && working.contains(*habits.role));
  }

  void compare_threads() {
    activity_.is_shared_pause.resize(profile_.paths.size());
    std::map<Id, Id> first_thread;  // By path.
    for (const Id id : samples_) {
      const Id path = profile_.path_of_sample[id];
      const Id thread = recording_.samples[id].thread;
      if (activity_.doing[id] == Doing::pause &&
          first_thread.try_emplace(path, thread).first->second != thread)
        activity_.is_shared_pause[path] = true;
    }
    std::map<std::optional<Id>, int> brief;  // By role.
    std::vector<int> busy(recording_.processes.size());
    const auto is_busy = [&](Id thread) {
      return activity_.habits[thread].part(Doing::work) >= kBusy ? 1 : 0;
    };
    for (Id id = 0; id < recording_.threads.size(); ++id) {
      if (activity_.habits[id].is_brief) ++brief[activity_.habits[id].role];
      busy[recording_.threads[id].process] += is_busy(id);
    }
    for (Id id = 0; id < recording_.threads.size(); ++id) {
      Habits& habits = activity_.habits[id];
      habits.is_brief = habits.is_brief && brief[habits.role] > 1;
      habits.has_busy_sibling = busy[recording_.threads[id].process] > is_busy(id);
    }
  }

  const Profile& profile_;
  const Recording& recording_;
  const std::vector<Id>& samples_;
  std::set<std::pair<Id, int>> pids_, parents_;  // With their windows.
  std::set<std::pair<std::string_view, bool>> pipe_ends_;
  JobActivity activity_;
};

}  // namespace

JobActivity activity_of(const Profile& profile, const std::vector<Id>& samples) {
  return Judge(profile, samples).run();
}

bool is_held_up(const Profile& profile, const JobActivity& activity, Id id) {
  const Sample& sample = profile.recording.samples[id];
  const Habits& thread = activity.habits[sample.thread];
  const Doing doing = activity.doing[id];
  if (!waits_for_job(doing) || thread.in_launcher) return false;
  // A compiler's driver works for a moment too, and nobody wants to hear that it then waits.
  return (thread.role_works && doing != Doing::child) || doing == Doing::mpi || sample.waits_for ||
         activity.has_own_code[profile.path_of_sample[id]];
}

}  // namespace stackshot
