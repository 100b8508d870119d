// Four threads pass one mutex among them, thousands of times a second.

#include <mutex>
#include <thread>

#include "target.hpp"

int main() {
  static std::mutex mutex;
  for (int count = 0; count < 4; ++count) {
    std::thread([] {
      for (;; usleep(1)) {
        const std::lock_guard lock(mutex);
        usleep(200);
      }
    }).detach();
  }
  ready();
  pause();
}
