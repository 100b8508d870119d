#pragma once

#include <map>
#include <memory>
#include <set>

#include "stackshot/capture/perf/perf_event.hpp"
#include "stackshot/capture/snapshot.hpp"

namespace stackshot {

/// What is remembered of one thread from one tick to the next.
struct PerfMemory {
  std::weak_ptr<PerfEvent> ticks;
  std::weak_ptr<PerfEvent> faults;
  Address initial_sp = 0;
  Address last_sp = 0;
  Snapshot last_tick;    // Kept only where calls have to be searched for.
  std::set<long> waits;  // The calls that it has been seen waiting in.
  std::uint64_t page_faults = 0;
  std::vector<MemoryCopy> library_heads;
  int ticks_with_those_heads = 0;
  std::map<int, std::string> objects;  // By descriptor.
};

}  // namespace stackshot
