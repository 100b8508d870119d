#pragma once

#include <map>
#include <memory>
#include <optional>

#include "stackshot/capture/waiting/thread_probe.hpp"
#include "stackshot/modules/address_space.hpp"
#include "stackshot/sampler/raw_window.hpp"

namespace stackshot {

Process describe_process(const LiveProcess& process);

class WatchedProcess;

struct WatchedThread {
  WatchedThread(WatchedProcess& owner, pid_t tid);

  WatchedProcess& process;
  ThreadProbe probe;
  StackBounds bounds;

  std::optional<RawSample> last;  // Nothing where the last look gave no sample.
  bool ran = true;                // Since the instant before the last.
  bool gone = false;

  /// The wait that `last` was read from. While it is the same, so is the stack.
  struct Wait {
    Address pc = 0;
    AddressRange stack;
    std::size_t hash = 0;
  };
  std::optional<Wait> wait;
};

/// A process that is being sampled, with its threads and the program that it runs at present.
class WatchedProcess {
 public:
  WatchedProcess(LiveProcess process, ModuleFinder& finder, Remarks& remarks);
  WatchedProcess(const WatchedProcess&) = delete;

  const LiveProcess& live() const { return live_; }
  AddressSpace& space() { return space_; }
  std::map<pid_t, WatchedThread>& threads() { return threads_; }

  /// Drops the threads that have gone, and gives the new ones. `count` is how many there are now, where
  /// known.
  std::vector<WatchedThread*> update_threads(std::optional<std::size_t> count);

  /// Each of these three allows for an exec that the mappings have shown.
  const std::shared_ptr<const Process>& identity();
  Address initial_sp();
  /// Why it cannot be sampled now, or nothing.
  const std::optional<std::string>& obstacle();
  void check_obstacle();

 private:
  void follow_exec();

  LiveProcess live_;
  AddressSpace space_;
  std::map<pid_t, WatchedThread> threads_;
  std::shared_ptr<const Process> identity_;
  Time identified_;
  Address initial_sp_ = 0;
  std::string program_;
  std::optional<std::string> obstacle_;
};

}  // namespace stackshot
