#include "stackshot/recording/pending.hpp"

#include <thread>
#include <utility>

#include "stackshot/support/clock.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/files.hpp"

namespace stackshot {
namespace {

using namespace std::chrono_literals;

/// The time that a sampler may need to act on its stop signal.
constexpr Duration kTimeToClose = 1s;

enum class Stage { announced, closed };

std::string folder_of(const std::string& path) {
  return path.substr(0, path.size() - base_name(path).size()) + ".";
}

/// Each file and stage has a byte of the folder to itself.
off_t byte_for(const std::string& path, Stage stage) {
  return off_t{checksum(base_name(path))} * 2 + static_cast<int>(stage);
}

}  // namespace

PendingRecording::PendingRecording(std::string path)
    : path_(std::move(path)), announced_(folder_of(path_), byte_for(path_, Stage::announced)) {}

void PendingRecording::mark_closed() { closed_.emplace(folder_of(path_), byte_for(path_, Stage::closed)); }

bool wait_until_saved(const std::string& path) {
  const auto is_at = [&](Stage stage) {
    return find_folder_mark(folder_of(path), byte_for(path, stage)).has_value();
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
