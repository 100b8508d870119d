#include "stackshot/session/recorder.hpp"

#include <fmt/format.h>
#include <malloc.h>

#include <future>

#include "stackshot/knowledge/launchers.hpp"
#include "stackshot/process/live/access.hpp"
#include "stackshot/recording/file.hpp"
#include "stackshot/recording/pending.hpp"
#include "stackshot/sampler/watched_process.hpp"
#include "stackshot/session/daemon.hpp"
#include "stackshot/session/output_name.hpp"
#include "stackshot/session/session.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/signal_mask.hpp"
#include "stackshot/symbols/symbolizer.hpp"

namespace stackshot {
namespace {

/// Saves and reports each window on another thread, so that the next window can open on time.
class Saver {
 public:
  explicit Saver(const RecordOptions& options) : options_(options), symbolizer_(options.symbols) {}

  /// Throws where the first window's file could not be written.
  void choose_name(const NameFields& fields) {
    first_path_ = expand_name(options_.output, fields);
    check_writable(first_path_);
    check_replaceable(first_path_);
    announce_next();
  }

  void add(RawWindow window) {
    const std::string path = window_name(first_path_, ++windows_);
    std::optional<PendingRecording> pending = std::exchange(next_, std::nullopt);
    if (pending) pending->mark_closed();
    if (!options_.once) announce_next();
    auto work = [this, path, earlier = std::move(saved_), raw = std::move(window),
                 pending = std::move(pending)]() mutable {
      const bool all_saved = !earlier.valid() || earlier.get();
      const Recording recording = make_recording(std::exchange(raw, {}), symbolizer_);
      symbolizer_.forget_units();
      ::malloc_trim(0);  // A daemon may now wait for days.
      const bool saved = succeeds([&] { save(recording, path); });
      pending.reset();
      return report(recording, saved ? path : "") && saved && all_saved;
    };
    // Only the tracing thread knows when it is safe to be suspended.
    const BlockedSignals job_control(kJobControlSignals);
    saved_ = std::async(std::launch::async, std::move(work));
  }

  const Symbolizer& symbolizer() const { return symbolizer_; }
  unsigned windows() const { return windows_; }
  /// False where any window could not be saved.
  bool finish() { return !saved_.valid() || saved_.get(); }

 private:
  template <typename Step>
  static bool succeeds(Step step) {
    try {
      step();
      return true;
    } catch (const Error& error) {
      tell(error);
      return false;
    }
  }

  void announce_next() {
    if (options_.signals) next_.emplace(window_name(first_path_, windows_ + 1));
  }

  bool report(const Recording& recording, const std::string& path) const {
    const bool reported = succeeds([&] { options_.report(recording, path); });
    if (!path.empty() && (!options_.quiet || options_.signals)) tell(fmt::format("saved {}", path));
    if (options_.quiet && recording.samples.empty()) {
      for (const std::string& note : recording.notes) tell(note);
    }
    return reported;
  }

  const RecordOptions& options_;
  Symbolizer symbolizer_;
  std::string first_path_;
  unsigned windows_ = 0;
  std::optional<PendingRecording> next_;
  std::future<bool> saved_;
};

std::optional<int> own_rank() {
  return rank_in(parse_strings(read_file("/proc/self/environ", std::size_t{1} << 30).value_or("")));
}

void tell_how_to_signal(bool reads_keys) {
  tell(fmt::format("ready: `kill -USR1 {0}` opens a window, and `kill -USR2 {0}` closes it{1}", ::getpid(),
                   reads_keys ? "; so does Enter" : ""));
}

}  // namespace

int record(const RecordOptions& options) {
  Saver saver(options);
  const Descriptor log = options.log ? open_log(*options.log) : Descriptor();
  if (options.pid_file) check_writable(*options.pid_file);
  Daemon daemon;
  if (const auto status = options.daemon ? daemon.start() : std::nullopt) return *status;

  Controls controls;
  std::optional<PidFile> pid_file;
  const auto get_ready = [&](const NameFields& fields) {
    saver.choose_name(fields);
    if (options.pid_file) pid_file.emplace(*options.pid_file);
  };
  std::optional<Launch> launch;
  std::vector<LiveProcess> targets;
  if (options.command.empty()) {
    targets = open_targets(options.targets.pids);
    for (const LiveProcess& target : targets) controls.watch(target);
    const Process first = describe_process(targets[0]);
    // A rank's own number fills %r, but only samplers that were started as ranks can clash over a name.
    const bool names_rank = first.rank && options.output.find("%r") != std::string::npos;
    get_ready({first.command, first.pid, first.host, names_rank ? first.rank : own_rank()});
  } else {
    controls.watch(launch.emplace(options.command, controls.first_mask(), [&](pid_t pid) {
      get_ready({std::string(base_name(options.command[0])), pid, host_name(), own_rank()});
    }));
    if (auto process = LiveProcess::open(launch->pid())) targets.push_back(std::move(*process));
  }
  allow_many_descriptors();
  Job job(std::move(targets),
          {options.targets.descendants, launch ? std::optional(launch->helper()) : std::nullopt},
          saver.symbolizer());

  if (log) ::dup2(log.get(), STDERR_FILENO);
  if (options.daemon) daemon.ready(log);
  // A launched command owns the keyboard, and the terminal's last line if it prints there.
  const bool reads_keys = options.signals && !launch && ::isatty(STDIN_FILENO) == 1;
  const bool on_terminal = ::isatty(STDERR_FILENO) == 1 && !options.quiet;
  const bool shares_terminal = launch && ::isatty(STDOUT_FILENO) == 1;
  if (reads_keys) controls.listen_for_enter();
  if (options.signals) {
    tell_how_to_signal(reads_keys);
  } else if (on_terminal && shares_terminal) {
    tell(fmt::format("sampling {} (pid {})", options.command[0], launch->pid()));
  }

  const SessionOptions session{make_plan(options.window), options.delay,
                               options.signals,           options.once,
                               launch.has_value(),        on_terminal && !shares_terminal};
  run_session(job, controls, session, [&](RawWindow window) { saver.add(std::move(window)); });
  if (saver.windows() == 0) tell("nothing was recorded: no window was opened");

  while (launch && !launch->status()) controls.wait(std::nullopt);
  const bool succeeded = saver.finish() && (saver.windows() > 0 || options.signals || launch);
  if (launch && launch->status() != 0) return *launch->status();
  return succeeded ? 0 : kExitFailed;
}

}  // namespace stackshot
