#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "stackshot/recording/pending.hpp"
#include "stackshot/sampler/raw_window.hpp"
#include "stackshot/session/name_claim.hpp"
#include "stackshot/session/output_name.hpp"
#include "stackshot/session/recorder.hpp"
#include "stackshot/symbols/symbolizer.hpp"

namespace stackshot {

/// Names, saves and reports windows on a thread of its own, so that sampling goes on meanwhile.
class Saver {
 public:
  explicit Saver(const RecordOptions& options);
  Saver(const Saver&) = delete;
  ~Saver();

  /// Throws where the first window's file could not be written.
  /// Gives a notice for the user where something else has the name.
  std::string choose_name(const NameFields& fields);
  /// Starts the thread, which calls `on_progress` whenever has_room() or is_idle() may have changed.
  void start(std::function<void()> on_progress);

  /// Saves a window that is still open, in case we are killed.
  void add_partial(RawWindow window);
  void add(RawWindow window);
  /// Adds how a process ended to the last window's recording, which is saved already.
  void add_exit(pid_t pid, const Exit& exit);
  /// We are asked to end, so a window that has closed should wait for no server.
  void hurry() const;

  /// Whether another window may open. Those that have yet to be saved take memory.
  bool has_room() const;
  bool is_idle() const { return unfinished_ == 0; }
  bool wants_partial() const { return is_file_ && is_idle(); }
  /// Once it is idle: false where any window could not be saved.
  bool succeeded() const;

  const Symbolizer& symbolizer() const { return symbolizer_; }
  const std::string& first_path() const { return first_.path; }
  unsigned windows() const { return windows_; }

 private:
  void enqueue(std::function<void()> task);
  void work();
  void announce_next();
  OutputName name_of(unsigned window) const;

  // These run on the saver's thread.
  Recording name_locally(const RawWindow& window);
  void save_early(const Recording& recording, const OutputName& name);
  void save_closed(RawWindow window, const OutputName& usual, std::shared_ptr<PendingRecording> pending);
  void report(const Recording& recording, const std::string& path);
  template <typename Step>
  bool attempt(Step step);

  const RecordOptions& options_;
  OutputName first_{""};
  bool is_file_ = false;  // Not a device or a pipe, so it can be written more than once.
  std::optional<NameClaim> claim_;
  unsigned windows_ = 0;
  std::shared_ptr<PendingRecording> next_;

  Symbolizer symbolizer_;
  std::optional<Symbolizer> without_network_;
  Symbolizer names_only_{{.source = false, .debug_info = false}};
  std::optional<OutputName> early_name_;  // Where the present window has been saved before its time.
  std::optional<double> last_saved_;      // When the last window started, where it was saved.
  bool failed_ = false;
  std::exception_ptr fault_;

  std::function<void()> on_progress_;
  std::atomic<unsigned> unfinished_ = 0;
  std::atomic<unsigned> unsaved_windows_ = 0;
  std::mutex mutex_;
  std::condition_variable has_tasks_;
  std::deque<std::function<void()>> tasks_;  // An empty one ends the thread.
  std::thread thread_;
};

}  // namespace stackshot
