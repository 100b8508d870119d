#include "stackshot/session/saver.hpp"

#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <utility>

#include "stackshot/modules/debuginfod.hpp"
#include "stackshot/recording/file.hpp"
#include "stackshot/recording/partial.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/signal_mask.hpp"
#include "stackshot/support/verbose.hpp"

namespace stackshot {
namespace {

namespace fs = std::filesystem;

constexpr unsigned kMostUnsavedWindows = 32;
/// In a window of more seconds than this, to read debug information again costs less than to hold it.
constexpr double kLongWindow = 60;

bool holds_something(const std::string& path) {
  std::error_code error;
  return fs::file_size(path, error) > 0 && !error;
}

bool can_be_saved_again(const std::string& path) {
  // A descriptor's name stays with the file that a save has replaced.
  const bool is_descriptor =
      path.starts_with("/dev/std") || path.starts_with("/dev/fd/") || path.starts_with("/proc/");
  std::error_code ignored;
  return !is_descriptor && !fs::is_other(path, ignored);
}

/// Our work then takes its time from the job.
bool fills_its_processors(const RawWindow& window) {
  const auto is_full = [](const RawInstant& instant) {
    return std::ranges::count(instant.samples, ThreadState::running, &RawSample::state) >= instant.processors;
  };
  return 2 * std::ranges::count_if(window.instants, is_full) > std::ssize(window.instants);
}

void free_memory(Symbolizer& symbolizer) {
  symbolizer.forget_units();
  ::malloc_trim(0);
}

}  // namespace

Saver::Saver(const RecordOptions& options) : options_(options), symbolizer_(options.symbols) {
  if (!options.symbols.debuginfod) return;
  SymbolOptions local = options.symbols;
  local.debuginfod = false;
  without_network_.emplace(std::move(local));
}

Saver::~Saver() {
  if (!thread_.joinable()) return;
  enqueue({});
  thread_.join();
}

std::string Saver::choose_name(const NameFields& fields) {
  std::string notice;
  first_path_ = expand_name(options_.output, fields);
  check_writable(first_path_);
  is_file_ = can_be_saved_again(first_path_);
  if (const auto rival = is_file_ ? claim_.emplace(first_path_).rival() : std::nullopt) {
    const std::string taken = std::exchange(first_path_, name_for_sampler(first_path_, ::getpid()));
    notice =
        fmt::format("another sampler ({}) saves to {}, so this one saves to {}", *rival, taken, first_path_);
    check_writable(first_path_);
  }
  check_replaceable(first_path_);
  announce_next();
  return notice;
}

void Saver::announce_next() {
  if (options_.signals) next_ = std::make_shared<PendingRecording>(window_name(first_path_, windows_ + 1));
}

void Saver::start(std::function<void()> on_progress) {
  on_progress_ = std::move(on_progress);
  // Only the tracing thread knows when it is safe to be suspended.
  const BlockedSignals job_control(kJobControlSignals);
  thread_ = std::thread([this] { work(); });
}

void Saver::enqueue(std::function<void()> task) {
  ++unfinished_;
  const std::lock_guard lock(mutex_);
  tasks_.push_back(std::move(task));
  has_tasks_.notify_one();
}

void Saver::work() {
  for (;; --unfinished_, on_progress_()) {
    std::unique_lock lock(mutex_);
    has_tasks_.wait(lock, [&] { return !tasks_.empty(); });
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    if (!task) return;
    try {
      task();
    } catch (...) {
      fault_ = std::current_exception();
    }
  }
}

bool Saver::has_room() const { return unfinished_ < kMostUnsavedWindows; }

bool Saver::succeeded() const {
  if (fault_) std::rethrow_exception(fault_);
  return !failed_;
}

void Saver::hurry() const {
  if (unsaved_windows_ > 0) stop_debuginfod();
}

void Saver::add_partial(RawWindow window) {
  window.remarks.notes.emplace(kPartialNote);
  enqueue([this, path = window_name(first_path_, windows_ + 1), raw = std::move(window)] {
    const bool must_be_light = raw.facts.duration < kLongWindow && fills_its_processors(raw);
    save_early(must_be_light ? make_recording(raw, names_only_) : name_locally(raw), path);
    if (raw.facts.duration > kLongWindow) free_memory(without_network_ ? *without_network_ : symbolizer_);
  });
}

void Saver::add(RawWindow window) {
  const std::string path = window_name(first_path_, ++windows_);
  auto pending = next_ ? std::move(next_) : std::make_shared<PendingRecording>(path);
  pending->mark_closed();
  if (!options_.once) announce_next();
  ++unsaved_windows_;
  enqueue([this, path, raw = std::move(window), pending = std::move(pending)]() mutable {
    save_closed(std::move(raw), path, std::move(pending));
    --unsaved_windows_;
  });
}

void Saver::add_exit(pid_t pid, const Exit& exit) {
  if (windows_ == 0 || !is_file_) return;
  enqueue([this, path = window_name(first_path_, windows_), pid, exit] {
    if (!last_saved_) return;
    try {
      // The user may have moved it since, or put another in its place.
      Recording recording = load(path);
      auto& processes = recording.processes;
      const auto last = std::ranges::find(processes.rbegin(), processes.rend(), pid, &Process::pid);
      if (last == processes.rend() || recording.windows[0].started != last_saved_) return;
      last->exit = exit;
      save(recording, path);
    } catch (const Error& error) {
      log_decision("the command's end is not added: {}", error.what());
    }
  });
}

Recording Saver::name_locally(const RawWindow& window) {
  return make_recording(window, without_network_ ? *without_network_ : symbolizer_);
}

void Saver::save_early(const Recording& recording, const std::string& path) {
  // An earlier run's recording stays until there is a whole one to replace it.
  if (early_path_.empty()) early_path_ = holds_something(path) ? partial_name(path) : path;
  try {
    save(recording, early_path_);
    log_decision("saved the first {:.1f} s in {}", recording.windows[0].duration, early_path_);
  } catch (const Error& error) {
    log_decision("the window so far is not saved: {}", error.what());
  }
}

template <typename Step>
bool Saver::attempt(Step step) {
  try {
    step();
    return true;
  } catch (const Error& error) {
    tell(error);
    failed_ = true;
    return false;
  }
}

void Saver::save_closed(RawWindow window, const std::string& path,
                        std::shared_ptr<PendingRecording> pending) {
  // The samples are safe before we wait for any server.
  if (without_network_ && is_file_) {
    save_early(name_locally(window), path);
    without_network_->forget_units();
  }
  early_path_.clear();
  const Recording recording = make_recording(std::exchange(window, {}), symbolizer_);
  names_only_.forget_units();
  free_memory(symbolizer_);  // A daemon may now wait for days.
  const bool saved = attempt([&] { save(recording, path); });
  if (saved && is_file_) ::unlink(partial_name(path).c_str());
  last_saved_ = saved ? std::optional(recording.windows[0].started) : std::nullopt;
  pending.reset();
  report(recording, saved ? path : "");
}

void Saver::report(const Recording& recording, const std::string& path) {
  attempt([&] { options_.report(recording, path); });
  if (!path.empty() && (!options_.quiet || options_.signals)) tell(fmt::format("saved {}", path));
  if (options_.quiet && recording.windows[0].short_transfers > 0) {
    tell("a pause may have cut a read or write short",
         "A program that ignores the count then loses data. --no-stop avoids that.");
  }
  if (options_.quiet && recording.samples.empty()) {
    for (const std::string& note : recording.notes) tell(note);
  }
}

}  // namespace stackshot
