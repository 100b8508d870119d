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
#include "stackshot/support/writing_door.hpp"

namespace stackshot {
namespace {

namespace fs = std::filesystem;

constexpr unsigned kMostUnsavedWindows = 32;
/// In a window of more seconds than this, to read debug information again costs less than to hold it.
constexpr double kLongWindow = 60;
/// A partial recording is made beside all that the open window holds, and again and again.
constexpr std::size_t kMostPartialSamples = 400'000;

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

OutputName partial_beside(const OutputName& name) {
  return free_name(chosen_recording_name(partial_name(name.path)));
}

/// Our work then takes its time from the job.
bool fills_its_processors(const RawWindow& window) {
  const auto is_full = [](const RawInstant& instant) {
    return std::ranges::count(instant.samples, ThreadState::running, &RawSample::state) >= instant.processors;
  };
  return 2 * std::ranges::count_if(window.instants, is_full) > std::ssize(window.instants);
}

/// Keeps evenly spaced instants, each of which stands for those up to the next.
void thin_out(std::vector<RawInstant>& instants) {
  std::size_t samples = 0;
  for (const RawInstant& instant : instants) samples += instant.samples.size();
  const std::size_t stride = samples / kMostPartialSamples + 1;
  std::vector<RawInstant> kept;
  for (std::size_t at = 0; at < instants.size(); ++at) {
    if (at % stride == 0) {
      kept.push_back(std::move(instants[at]));
    } else {
      kept.back().weight += instants[at].weight;
    }
  }
  instants = std::move(kept);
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
  const OutputName usual = output_name(options_.output, fields);
  first_ = free_name(usual);
  std::string notice = first_.path == usual.path ? "" : taken_notice(usual.path, first_.path);
  check_writable(first_);
  is_file_ = can_be_saved_again(first_.path);
  if (const auto rival = is_file_ ? claim_.emplace(first_.path).rival() : std::nullopt) {
    const std::string taken = first_.path;
    first_ = free_name(chosen_recording_name(name_for_sampler(taken, ::getpid())));
    notice =
        fmt::format("another sampler ({}) saves to {}, so this one saves to {}", *rival, taken, first_.path);
  }
  check_replaceable(first_.path);
  announce_next();
  return notice;
}

OutputName Saver::name_of(unsigned window) const {
  std::string path = window_name(first_.path, window);
  return path == first_.path ? first_ : chosen_recording_name(std::move(path));
}

void Saver::announce_next() {
  if (options_.signals) next_ = std::make_shared<PendingRecording>(name_of(windows_ + 1).path);
}

void Saver::start(std::function<void()> on_progress) {
  on_progress_ = std::move(on_progress);
  // Left to itself, glibc raises both with each large recording, and then keeps up to 64 MB for each thread.
  ::mallopt(M_MMAP_THRESHOLD, 1 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 2 << 20);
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
  thin_out(window.instants);
  enqueue([this, name = name_of(windows_ + 1), raw = std::move(window)] {
    const bool must_be_light = raw.facts.duration < kLongWindow && fills_its_processors(raw);
    save_early(must_be_light ? make_recording(raw, names_only_) : name_locally(raw), free_name(name));
    if (raw.facts.duration > kLongWindow) free_memory(without_network_ ? *without_network_ : symbolizer_);
  });
}

void Saver::add(RawWindow window) {
  const OutputName name = name_of(++windows_);
  auto pending = next_ ? std::move(next_) : std::make_shared<PendingRecording>(name.path);
  pending->mark_closed();
  if (!options_.once) announce_next();
  ++unsaved_windows_;
  enqueue([this, name, raw = std::move(window), pending = std::move(pending)]() mutable {
    save_closed(std::move(raw), name, std::move(pending));
    --unsaved_windows_;
  });
}

void Saver::add_exit(pid_t pid, const Exit& exit) {
  if (windows_ == 0 || !is_file_) return;
  enqueue([this, usual = name_of(windows_), pid, exit] {
    if (!last_saved_) return;
    try {
      // The user may have moved it since, or put another in its place.
      const OutputName name = free_name(usual);
      Recording recording = load(name.path);
      auto& processes = recording.processes;
      const auto last = std::ranges::find(processes.rbegin(), processes.rend(), pid, &Process::pid);
      if (last == processes.rend() || recording.windows[0].started != last_saved_) return;
      last->exit = exit;
      save(recording, name);
    } catch (const Error& error) {
      log_decision("the command's end is not added: {}", error.what());
    }
  });
}

Recording Saver::name_locally(const RawWindow& window) {
  return make_recording(window, without_network_ ? *without_network_ : symbolizer_);
}

void Saver::save_early(const Recording& recording, const OutputName& name) {
  keep_as_private_as(name);
  // An earlier run's recording stays until there is a whole one to replace it.
  if (!early_name_) early_name_ = holds_something(name.path) ? partial_beside(name) : name;
  try {
    save(recording, *early_name_);
    log_decision("saved the first {:.1f} s in {}", recording.windows[0].duration, early_name_->path);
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

void Saver::save_closed(RawWindow window, const OutputName& usual,
                        std::shared_ptr<PendingRecording> pending) {
  // The samples are safe before we wait for any server.
  if (without_network_ && is_file_) {
    save_early(name_locally(window), free_name(usual));
    without_network_->forget_units();
  }
  early_name_.reset();
  ::malloc_trim(0);  // What the sampling has let go of.
  const Recording recording = make_recording(std::exchange(window, {}), symbolizer_);
  names_only_.forget_units();
  free_memory(symbolizer_);  // A daemon may now wait for days.
  const OutputName name = free_name(usual);
  if (name.path != usual.path) tell(taken_notice(usual.path, name.path));
  keep_as_private_as(name);  // For its report, and for later windows.
  const bool saved = attempt([&] { save(recording, name); });
  if (saved && is_file_) remove_output(partial_beside(name));
  last_saved_ = saved ? std::optional(recording.windows[0].started) : std::nullopt;
  pending.reset();
  report(recording, saved ? name.path : "");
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
