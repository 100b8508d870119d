#pragma once

#include <sched.h>

#include <cstddef>
#include <deque>
#include <future>
#include <thread>

namespace stackshot {

/// Those that this process may run on, which in a batch job are fewer than the machine has.
inline std::size_t usable_processors() {
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0) return std::thread::hardware_concurrency();
  return static_cast<std::size_t>(CPU_COUNT(&allowed));
}

/// Runs make(0) to make(count - 1) on every processor, and gives each result to `take` in that order, on this
/// thread. Only about one result for each processor is held at a time.
template <typename Make, typename Take>
void make_in_parallel(std::size_t count, Make make, Take take) {
  const std::size_t most_ahead = usable_processors() + 1;
  std::deque<decltype(std::async(make, count))> ahead;
  for (std::size_t next = 0; next < count || !ahead.empty();) {
    // The default policy does the work here where no more threads are allowed, as on some login nodes.
    while (next < count && ahead.size() < most_ahead) ahead.push_back(std::async(make, next++));
    take(ahead.front().get());
    ahead.pop_front();
  }
}

}  // namespace stackshot
