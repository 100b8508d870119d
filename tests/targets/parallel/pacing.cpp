// Parallel programs that time themselves. `pacing SHAPE SECONDS [fixed]` runs one for that long, and prints
// the part of the wall clock for which its culprit was the only thread at work, and its rounds a second.

#include <atomic>
#include <condition_variable>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "../target.hpp"

namespace {

double end_time = 0;
bool is_fixed = false;
std::atomic<double> culprit_seconds{0};
std::atomic<int> rounds{0};

NOINLINE void nap(double seconds) {
  usleep(static_cast<useconds_t>(seconds * 1e6));
  KEEP_FRAME();
}

/// Only one thread at a time is in a culprit.
struct Timed {
  double start = now();
  ~Timed() { culprit_seconds = culprit_seconds + (now() - start); }
};

/// Holds one item. Zero ends it for every taker.
class Channel {
 public:
  void put(int item) {
    std::unique_lock<std::mutex> lock(mutex_);
    changed_.wait(lock, [&] { return item_ < 0; });
    item_ = item;
    changed_.notify_all();
  }

  int take() {
    std::unique_lock<std::mutex> lock(mutex_);
    changed_.wait(lock, [&] { return item_ >= 0; });  // @take
    const int item = item_;
    if (item != 0) item_ = -1;
    changed_.notify_all();
    return item;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  int item_ = -1;
};

template <typename Work>
std::vector<std::thread> start(int count, Work work) {
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (int index = 0; index < count; ++index) threads.emplace_back(work);
  return threads;
}

void join(std::vector<std::thread> threads) {
  for (std::thread& thread : threads) thread.join();
}

void phases() {
  for (; now() < end_time; ++rounds) {
    if (!is_fixed) {
      const Timed timed;
      spin_for(0.1);  // @phases
    }
    const double end = now() + 0.04;  // Less of the clock than the serial part, and more thread time.
#pragma omp parallel num_threads(4)
    {
      spin_until(end);
      KEEP_FRAME();
    }
  }
}

void pipeline() {
  Channel first;
  Channel second;
  auto middle = start(1, [&] {
    for (int item = 1; item != 0; second.put(item)) {
      item = first.take();
      const Timed timed;
      spin_for(0.1);  // @pipeline
    }
  });
  auto last = start(1, [&] {
    while (second.take() != 0) ++rounds;
  });
  while (now() < end_time) first.put(1);
  first.put(0);
  join(std::move(middle));
  join(std::move(last));
}

void producer() {
  Channel items;
  auto consumers = start(3, [&] {
    while (items.take() != 0) ++rounds;
  });
  join(start(1, [&] {
    for (; now() < end_time; items.put(1)) {
      const Timed timed;
      nap(0.05);  // @producer
    }
    items.put(0);
  }));
  join(std::move(consumers));
}

void behind_lock(bool sleeps) {
  std::mutex mutex;
  join(start(4, [&] {
    while (now() < end_time) {
      const std::lock_guard<std::mutex> lock(mutex);  // @locking
      if (!is_fixed) {
        const Timed timed;
        if (sleeps) nap(0.06);        // @holder
        if (!sleeps) spin_for(0.06);  // @lock
      }
      spin_for(0.04);
      ++rounds;
    }
  }));
}

void pool() {
  Channel jobs;
  Channel results;
  auto workers = start(4, [&] {
    for (; jobs.take() != 0; results.put(1)) {
      const Timed timed;
      spin_for(0.1);  // @pool
    }
  });
  for (; now() < end_time; ++rounds) {
    jobs.put(1);
    results.take();
  }
  jobs.put(0);
  join(std::move(workers));
}

NOINLINE void keep_house() {
  while (true) nap(0.3);  // @housekeeping
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> shapes = {{"phases", phases},
                                                    {"pipeline", pipeline},
                                                    {"producer", producer},
                                                    {"pool", pool},
                                                    {"lock", [] { behind_lock(false); }},
                                                    {"holder", [] { behind_lock(true); }}};
  is_fixed = argc > 3;
  std::thread(keep_house).detach();
  const double began = now();
  end_time = began + std::atof(argv[2]);
  shapes.at(argv[1])();
  std::printf("%f %f\n", culprit_seconds / (now() - began), rounds / (now() - began));
}
