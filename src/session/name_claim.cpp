#include "stackshot/session/name_claim.hpp"

#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <random>
#include <thread>

#include "stackshot/support/files.hpp"

namespace stackshot {
namespace {

// Each name has one byte for each PID, far above those of PendingRecording.
constexpr off_t kFirstByte = off_t{1} << 60;
constexpr off_t kMostPids = off_t{1} << 22;  // proc(5), /proc/sys/kernel/pid_max.

/// These also give a sampler that has just been told to end the time to do so.
constexpr int kAttempts = 25;
constexpr unsigned kLongestPauseMicroseconds = 20'000;

}  // namespace

// A folder takes only shared locks: fcntl(2), "Open file description locks". So each sampler sets its own and
// then looks for another's. Two that see each other both withdraw, for different times.
NameClaim::NameClaim(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::is_other(path, ignored)) return;  // Anyone may write to /dev/null.
  const auto file = std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
  const off_t first = kFirstByte + off_t{checksum(file.filename().string())} * kMostPids;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    mark_.emplace(file.parent_path(), first + ::getpid());
    const auto other = find_folder_mark(file.parent_path(), first, kMostPids);
    rival_.reset();
    if (!other) return;
    rival_ = static_cast<pid_t>(*other - first);
    mark_.reset();
    std::this_thread::sleep_for(
        std::chrono::microseconds(std::random_device()() % kLongestPauseMicroseconds));
  }
}

}  // namespace stackshot
