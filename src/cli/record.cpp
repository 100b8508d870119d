#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "stackshot/cli/commands.hpp"
#include "stackshot/cli/report.hpp"
#include "stackshot/cli/targets.hpp"
#include "stackshot/session/output_name.hpp"
#include "stackshot/session/recorder.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/writing_door.hpp"

namespace stackshot::cli {
namespace {

constexpr std::int64_t kMostInstants = 1'000'000;
constexpr double kShortestWindow = 1e-3;

TargetProcesses targets_or_launch(const Arguments& arguments) {
  if (arguments.has("children") && arguments.has("no-children")) {
    throw UsageError("--children and --no-children contradict each other", "Give one of them.");
  }
  if (arguments.launch.empty() && arguments.has("pid")) return targets_from(arguments);
  if (arguments.has("pid"))
    throw UsageError("both -p and a command are given", "Attach with -p PID, or launch with -- COMMAND.");
  if (arguments.launch.empty() || !arguments.operands.empty()) {
    throw UsageError(arguments.operands.empty() ? "there is nothing to profile"
                                                : fmt::format("unexpected '{}'", arguments.operands[0]),
                     "Attach with -p PID, or put a command after two dashes: stackshot record -- COMMAND");
  }
  return {.descendants = !arguments.has("no-children"), .no_stop = arguments.has("no-stop")};
}

WindowRequest window_from(const Arguments& arguments) {
  WindowRequest window{arguments.integer("samples", 1, kMostInstants), arguments.seconds("duration"),
                       arguments.number("rate", kLeastRate, kMostRate)};
  if (window.duration.value_or(1) < kShortestWindow) {
    throw UsageError(fmt::format("--duration cannot be '{}'", *arguments.text("duration")),
                     "Give at least 1ms.");
  }
  return window;
}

int run_record(const Arguments& arguments) {
  RecordOptions options{.targets = targets_or_launch(arguments),
                        .command = arguments.launch,
                        .window = window_from(arguments),
                        .delay = arguments.seconds("delay").value_or(0),
                        .signals = arguments.has("signals") || arguments.has("daemon"),
                        .once = arguments.has("once"),
                        .daemon = arguments.has("daemon"),
                        .quiet = arguments.has("quiet"),
                        .output = arguments.text("output").value_or(kDefaultOutput),
                        .pid_file = arguments.text("pidfile"),
                        .log = arguments.text("log"),
                        .symbols = symbols_from(arguments)};
  options.window.open_ended = options.signals || !options.command.empty();
  check_report_options(arguments);
  options.report = [&](const Recording& recording, const std::string& path) {
    if (options.quiet && !path.empty()) return;
    const std::string report = render_report(recording, arguments, path, ::isatty(STDOUT_FILENO) == 1);
    const bool has_output = !options.daemon && !(options.quiet && !options.command.empty());
    if (has_output) return print(report);
    if (std::error_code absent; std::filesystem::is_regular_file(path, absent))
      return save_report(path, report);
    // With no file for the recording, the log is the last place for what was learned.
    if (options.log) make_as_private_as_inputs(STDERR_FILENO);
    tell("the report follows", report);
  };
  return record(options);
}

std::vector<OptionGroup> record_options() {
  OptionGroup target = target_options();
  target.options.push_back({"no-children", 0, "", "Sample only the launched command, not its descendants."});
  std::vector<OptionGroup> groups = {
      target,
      {"Window",
       {{"samples", 'n', "N", "Take N instants (default 100). A window of unknown length keeps N/2 to N."},
        {"duration", 'd', "TIME", "Spread the instants over this time, such as 2, 1.5s, 300ms or 5m."},
        {"rate", 'r', "HZ", "Sample at exactly this rate, up to 1000. An attach defaults to 10."},
        {"delay", 0, "TIME", "Wait this long before the window opens."},
        {"signals", 0, "",
         "Wait. SIGUSR1 opens a window and SIGUSR2 closes it, as does Enter on a terminal."},
        {"once", 0, "", "End after the first window."},
        {"daemon", 0, "",
         "--signals in the background. Prints the daemon's PID once it is ready, and writes each report "
         "beside its recording."},
        {"pidfile", 0, "FILE", "Keep the sampler's PID here for as long as it takes signals."}}},
      {"Files",
       {{"output", 'o', "FILE",
         "Save here (default %c-%p.shot): %c command, %p PID, %h host, %r MPI rank. Later windows go to "
         "NAME.2.shot and so on. A name that ends in .zst is compressed."},
        {"quiet", 'q', "", "Print no report."},
        {"log", 0, "FILE", "Append the sampler's messages here, in place of standard error."}}},
      symbol_options()};
  for (OptionGroup& group : report_options()) groups.push_back(std::move(group));
  return groups;
}

}  // namespace

Command record_command() {
  return {
      .name = "record",
      .summary = "Sample a process or a command, save the recording and print the report",
      .usages = {"-p PID[,PID...] [options]", "[options] -- COMMAND [ARG...]"},
      .description =
          "Samples every thread by the wall clock, saves a recording and prints the report. An attach takes "
          "100 instants in 10 seconds. A launch covers the whole run evenly, and passes on the command's "
          "exit "
          "status. The word `record` may be left out.",
      .groups = record_options(),
      .examples = {{"stackshot record -p 4242", "Profile a running process for 10 seconds."},
                   {"stackshot record -- ./solver input.dat", "Profile a whole run."},
                   {"stackshot record -p 4242 --daemon --pidfile s.pid -o slow.shot",
                    "Wait for `kill -USR1 $(cat s.pid)`, then sample until `kill -USR2 $(cat s.pid)`."},
                   {"stackshot record -q -o run.%r.shot -- ./sim",
                    "Under mpirun or srun: one recording for each rank."}},
      .run = run_record,
      .launches = true};
}

}  // namespace stackshot::cli
