#pragma once

// What a window shows of the job's place on its machine.

#include <map>

#include "stackshot/process/live/host.hpp"
#include "stackshot/sampler/raw_window.hpp"

namespace stackshot {

struct WatchedThread;

class SetupMeter {
 public:
  void open_window();
  /// For a thread that has a sample. Brings its processors up to date, there too.
  void note(const LiveProcess& process, WatchedThread& thread);
  void account(RawWindow& window) const;

 private:
  HostCounters at_start_;
  std::map<pid_t, std::uint64_t> swapped_;
};

}  // namespace stackshot
