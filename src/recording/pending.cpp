#include "stackshot/recording/pending.hpp"

#include <fcntl.h>

#include <thread>

#include "stackshot/support/clock.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/files.hpp"

namespace stackshot {
namespace {

using namespace std::chrono_literals;

/// The time that a sampler may need to act on its stop signal.
constexpr Duration kTimeToClose = 1s;

enum class Stage { announced, closed };

Descriptor open_folder_of(const std::string& path) {
  const std::string folder = path.substr(0, path.size() - base_name(path).size()) + ".";
  return Descriptor(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

/// Each file and stage has a byte of the folder to itself.
struct flock lock_for(const std::string& path, Stage stage, short type) {
  return {.l_type = type,
          .l_whence = SEEK_SET,
          .l_start = off_t{checksum(base_name(path))} * 2 + static_cast<int>(stage),
          .l_len = 1};
}

void announce(const Descriptor& folder, const std::string& path, Stage stage) {
  struct flock lock = lock_for(path, stage, F_RDLCK);
  ::fcntl(folder.get(), F_OFD_SETLK, &lock);
}

}  // namespace

PendingRecording::PendingRecording(std::string path)
    : path_(std::move(path)), folder_(open_folder_of(path_)) {
  announce(folder_, path_, Stage::announced);
}

void PendingRecording::mark_closed() const { announce(folder_, path_, Stage::closed); }

bool wait_until_saved(const std::string& path) {
  const Descriptor folder = open_folder_of(path);
  const auto is_at = [&](Stage stage) {
    struct flock lock = lock_for(path, stage, F_WRLCK);
    return ::fcntl(folder.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
  };
  const Time deadline = Clock::now() + kTimeToClose;
  for (bool told = false; is_at(Stage::announced); std::this_thread::sleep_for(5ms)) {
    if (Clock::now() < deadline) continue;
    if (!is_at(Stage::closed)) return !is_at(Stage::announced);
    if (!std::exchange(told, true)) tell("waiting for the sampler to save " + path);
  }
  return true;
}

}  // namespace stackshot
