#include "stackshot/session/recorder.hpp"

#include <fmt/format.h>

#include <csignal>

#include "stackshot/capture/perf/perf_event.hpp"
#include "stackshot/knowledge/launchers.hpp"
#include "stackshot/process/live/access.hpp"
#include "stackshot/sampler/watched_process.hpp"
#include "stackshot/session/daemon.hpp"
#include "stackshot/session/inherited.hpp"
#include "stackshot/session/session.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/signal_mask.hpp"
#include "stackshot/support/writing_door.hpp"

namespace stackshot {
namespace {

constexpr int kKilledBy = 128;

struct Ending {
  int status = 0;
  bool by_ctrl_c = false;
};

std::optional<int> own_rank() {
  return rank_in(parse_strings(read_file("/proc/self/environ", std::size_t{1} << 30).value_or("")));
}

void tell_how_to_signal(bool reads_keys) {
  tell(fmt::format("ready: `kill -USR1 {0}` opens a window, and `kill -USR2 {0}` closes it{1}", ::getpid(),
                   reads_keys ? "; so does Enter" : ""));
}

/// Standard output stays where a report will go there, and standard error for our messages.
void release_command_streams(const RecordOptions& options, const std::string& output) {
  release_streams({STDIN_FILENO});
  if (options.quiet && !is_same_file(STDOUT_FILENO, output)) release_streams({STDOUT_FILENO});
}

/// Waits for a launched command and for the last recording, and takes signals meanwhile.
Ending finish(const RecordOptions& options, const SessionResult& result, const Launch* launch,
              Controls& controls, Saver& saver) {
  const auto wait = [&] {
    if (controls.wait(std::nullopt).quit) saver.hurry();
  };
  if (saver.windows() == 0) tell("nothing was recorded: no window was opened");
  while (launch != nullptr && !launch->exit()) wait();
  const Exit exit = launch != nullptr ? *launch->exit() : Exit{.status = 0};
  if (launch != nullptr && !result.saved_exit) saver.add_exit(launch->pid(), exit);
  while (!saver.is_idle()) wait();

  const bool saved = saver.succeeded();
  if (exit.signal) return {kKilledBy + *exit.signal, exit.signal == SIGINT && controls.was_interrupted()};
  if (exit.status != 0) return {exit.status.value_or(0)};
  const bool got_nothing =
      launch == nullptr && (result.was_obstructed || (saver.windows() == 0 && !options.signals));
  return {saved && !got_nothing ? 0 : kExitFailed};
}

Ending run_sampler(const RecordOptions& options) {
  if (options.targets.no_stop) check_perf_access();  // Before anything is launched.
  const Descriptor log = options.log ? open_for_appending(*options.log) : Descriptor();
  if (options.pid_file) check_writable(*options.pid_file);
  Daemon daemon;
  if (const auto status = options.daemon ? daemon.start() : std::nullopt) return {*status};

  Controls controls;
  Saver saver(options);
  std::optional<PidFile> pid_file;
  const auto get_ready = [&](const NameFields& fields) {
    const std::string notice = saver.choose_name(fields);
    if (options.pid_file) pid_file.emplace(*options.pid_file);
    if (!notice.empty()) tell(notice);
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
  if (launch || options.daemon) release_inherited_descriptors(saver.first_path());
  if (launch) release_command_streams(options, saver.first_path());
  saver.start([&] { controls.wake(); });
  allow_many_descriptors();
  Job job(std::move(targets),
          {options.targets.descendants, launch ? std::optional(launch->helper()) : std::nullopt},
          saver.symbolizer(), options.targets.no_stop);

  if (log) ::dup2(log.get(), STDERR_FILENO);
  if (options.daemon) daemon.ready(options.log.has_value());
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

  const SessionOptions session{make_plan(options.window),
                               options.delay,
                               options.signals,
                               options.once,
                               launch ? &*launch : nullptr,
                               on_terminal && !shares_terminal};
  return finish(options, run_session(job, controls, saver, session), session.launch, controls, saver);
}

}  // namespace

int record(const RecordOptions& options) {
  const Ending ending = run_sampler(options);
  if (ending.by_ctrl_c) {
    // A shell takes a mere exit to mean that Ctrl-C was dealt with, and goes on: bash(1), "SIGNALS".
    const sigset_t interrupt = signal_set({SIGINT});
    std::signal(SIGINT, SIG_DFL);
    ::sigprocmask(SIG_UNBLOCK, &interrupt, nullptr);
    std::raise(SIGINT);
  }
  return ending.status;
}

}  // namespace stackshot
