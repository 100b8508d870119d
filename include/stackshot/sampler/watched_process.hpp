#pragma once

#include <sched.h>

#include <map>
#include <memory>
#include <optional>

#include "stackshot/capture/waiting/thread_probe.hpp"
#include "stackshot/process/live/sockets.hpp"
#include "stackshot/sampler/call_search.hpp"
#include "stackshot/sampler/sampled_process.hpp"

namespace stackshot {

/// The kernel's name for a process is a script's, not its interpreter's, but is cut short.
std::string command_name(const std::string& kernel_name, const std::string& program);

Process describe_process(const LiveProcess& process);

struct WatchedThread : SampledThread {
  WatchedThread(SampledProcess& owner, const LiveProcess& live, pid_t tid)
      : SampledThread(owner, tid), probe(live, tid) {
    captured.probe = &probe;
  }

  ThreadProbe probe;
  std::shared_ptr<const RawSample> recorded;  // `last`, as the instants hold it.
  cpu_set_t processors{};                     // Those that it may run on.
};

/// A live process that is being sampled, with its threads and the program that it runs at present.
///
/// Nothing is read of it until it is asked for, so that one which lives for a moment can be copied in time.
class WatchedProcess final : public SampledProcess {
 public:
  WatchedProcess(LiveProcess process, SharedReaders& shared);

  const LiveProcess& live() const { return static_cast<const LiveProcess&>(view()); }
  std::map<pid_t, WatchedThread>& threads() { return threads_; }

  /// Gives those that it added.
  std::vector<SampledThread*> add_new_threads();
  /// True where there were any.
  bool drop_gone_threads();

  /// Each of these three allows for an exec that the mappings have shown.
  const std::shared_ptr<const Process>& identity() override;
  Address initial_sp() override;
  /// Why it cannot be sampled now, or nothing.
  const std::optional<std::string>& obstacle();
  void doubt_obstacle() { knows_obstacle_ = false; }
  bool has_mpi_rank() const { return has_mpi_rank_; }
  /// Read again only if a thread ran before the last look.
  std::optional<MemoryUse> memory_use();

  std::string name_object(const std::string& object) override { return sockets_.name(live(), object); }
  void before_copy(Address sp, Time moment) override;
  void expect_stack_at(Address sp) override;
  bool find_call(Snapshot& snapshot, bool is_long, const Snapshot& last_tick) override {
    return calls_.find(snapshot, is_long, last_tick, initial_sp());
  }

  /// Those that come and go between two instants, as if they were one. Nothing until one is seen.
  std::optional<Cycle> brief_threads;

 private:
  void follow_exec();

  std::map<pid_t, WatchedThread> threads_;
  std::shared_ptr<const Process> identity_;
  Time identified_;
  Address initial_sp_ = 0;
  std::string program_;
  bool has_mpi_rank_ = false;
  bool knows_obstacle_ = false;
  std::optional<std::string> obstacle_;
  WatchedFile status_{live(), "status"};
  WatchedFile statm_{live(), "statm"};
  std::optional<MemoryUse> memory_use_;
  Time peak_due_;
  SocketNames sockets_;
  CallSearch calls_;
};

}  // namespace stackshot
