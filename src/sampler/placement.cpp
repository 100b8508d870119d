#include "stackshot/sampler/placement.hpp"

#include <sched.h>
#include <unistd.h>

#include <cstring>

namespace stackshot {
namespace {

void move_unless_among(cpu_set_t wanted) {
  cpu_set_t allowed;
  if (CPU_ISSET(::sched_getcpu(), &wanted) || ::sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  CPU_AND(&wanted, &wanted, &allowed);
  if (CPU_COUNT(&wanted) > 0 && ::sched_setaffinity(0, sizeof wanted, &wanted) == 0)
    ::sched_setaffinity(0, sizeof allowed, &allowed);
}

}  // namespace

Duration own_time_running() { return time_on(CLOCK_THREAD_CPUTIME_ID).value_or(Duration()); }

Duration own_time_queued() {
  static const std::optional<LiveProcess> self = LiveProcess::open(::getpid());
  if (!self) return {};
  thread_local ThreadProbe probe(*self, ::gettid());
  return probe.scheduling().value_or(Scheduling()).queued;
}

void keep_out_of_the_way(ProcessTree& tree) {
  cpu_set_t unused;
  std::memset(&unused, 0xff, sizeof unused);
  for (WatchedProcess& process : tree.processes()) {
    for (const auto& [tid, thread] : process.threads()) {
      const int processor = thread.probe.last_processor();
      if (!thread.ran() || !thread.last || processor < 0) continue;
      if (thread.last->state == ThreadState::running || thread.cycle.is_short()) CPU_CLR(processor, &unused);
    }
  }
  move_unless_among(unused);
}

}  // namespace stackshot
