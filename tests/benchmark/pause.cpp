// What the target feels.

#include <fmt/format.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <thread>

#include "measure.hpp"

namespace stackshot::test {
namespace {

using namespace std::chrono_literals;

constexpr int kRounds = 5;
constexpr int kStopsInRound = 100;

/// One call may stop its target more than once.
std::vector<double> pause_of_each_call(Subject& subject, const Words& command, int calls) {
  if (!is_installed(command[0])) throw std::runtime_error(command[0] + " is missing: run ./dev bench");
  std::vector<double> pauses;
  for (subject.gaps(); calls > 0; --calls) {
    run(command);
    pauses.push_back(sum(subject.gaps().stops));
  }
  return pauses;
}

/// perf causes no context switch, so its pause is all gaps less those of as long a time without it.
std::string perf_pause(Subject& subject) {
  const Scratch scratch;
  constexpr double kRate = 1000;
  Child perf({"perf", "record", "-q", "-e", "cpu-clock", "-F", "1000", "--call-graph", "dwarf,65528", "-o",
              scratch / "perf.data", "-p", subject.pid_text(), "--", "sh", "-c", "echo ready; read line"});
  try {
    perf.expect_line("ready");
  } catch (const std::runtime_error&) {
    return "cannot run here";
  }
  const double with = subject.time_lost();
  perf.finish();
  return fmt::format("{:.1f} us (mean; with its largest copy of the stack, 65,528 bytes)",
                     (with - subject.time_lost()) / kRate * 1e6);
}

}  // namespace

void stop_and_release(pid_t pid) {
  ::ptrace(PTRACE_SEIZE, pid, 0, 0);
  ::ptrace(PTRACE_INTERRUPT, pid, 0, 0);
  ::waitpid(pid, nullptr, __WALL);
  ::ptrace(PTRACE_DETACH, pid, 0, 0);
}

std::string microseconds(const std::vector<double>& pauses) {
  return fmt::format("{:.1f} us (90%: {:.1f})", median(pauses) * 1e6, quantile(pauses, 0.9) * 1e6);
}

void measure_pause() {
  for (const auto& [depth, limit] : {std::pair(50, 1.3), std::pair(1000, 4.0)}) {
    Subject subject(depth);
    std::vector<double> floor;
    std::vector<double> ours;
    std::vector<double> with_values;
    const auto add_stops = [&](std::vector<double>& pauses) {
      for (const double stop : subject.gaps().stops) pauses.push_back(stop);
    };
    // In turns, so that the machine's drift falls on both.
    for (int round = 0; round < kRounds; ++round) {
      subject.gaps();
      for (int stop = 0; stop < kStopsInRound; ++stop) {
        std::this_thread::sleep_for(10ms);
        stop_and_release(subject.pid());
      }
      add_stops(floor);
      run_ok(recording(subject, "/dev/null", {"-r", "100", "-n", std::to_string(kStopsInRound)}));
      add_stops(ours);
      run_ok(recording(subject, "/dev/null", {"--args", "-r", "100", "-n", std::to_string(kStopsInRound)}));
      add_stops(with_values);
    }
    const std::vector<double> eu = pause_of_each_call(subject, eu_stack(subject), 30);
    heading(fmt::format("Median pause at {} frames", depth));
    row("floor", microseconds(floor));
    row("stackshot", microseconds(ours));
    row("stackshot --args", microseconds(with_values));
    row("eu-stack", microseconds(eu));
    row("gdb", microseconds(pause_of_each_call(subject, gdb(subject), 3)));
    row("perf", perf_pause(subject));
    row("stackshot over the floor", against(median(ours) / median(floor), limit));
    row("with --args over without", against(median(with_values) / median(ours), 1.2));
    row("eu-stack over stackshot", against(median(eu) / median(ours), 5, false));
  }
}

void measure_slowdown() {
  Subject subject(50);
  std::vector<double> stopped;
  std::vector<double> added;
  for (int round = 0; round < kRounds; ++round) {
    // The sampler's start and its symbol work fall outside the time that is measured.
    Child sampler(recording(subject, "/dev/null", {"-r", "10", "-d", "1h"}));
    const auto gaps_over = [&](std::chrono::milliseconds time) {
      std::this_thread::sleep_for(500ms);
      subject.gaps();
      std::this_thread::sleep_for(time);
      return subject.gaps();
    };
    const Gaps with = gaps_over(3s);
    sampler.signal(SIGINT);
    sampler.finish();
    const Gaps without = gaps_over(3s);
    stopped.push_back(sum(with.stops) / with.seconds);
    added.push_back(with.total / with.seconds - without.total / without.seconds);
  }
  heading("Slowdown at 10 Hz (target: under 0.1%)");
  row("time in stops", fmt::format("{:.3f}%", median(stopped) * 100));
  row("all gaps, less a run without",
      fmt::format("{:.3f}% (rounds from {:.3f} to {:.3f})", median(added) * 100, quantile(added, 0) * 100,
                  quantile(added, 0.99) * 100));
}

}  // namespace stackshot::test
