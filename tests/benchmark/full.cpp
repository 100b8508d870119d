#include "full.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <cmath>
#include <csignal>
#include <list>
#include <sstream>
#include <thread>

#include "measure.hpp"
#include "stackshot/process/live/live_process.hpp"

namespace stackshot::test {
namespace {

using namespace std::chrono_literals;

/// Keeps busy each processor that the subjects leave free.
class Load {
 public:
  explicit Load(int subjects) {
    cpu_set_t processors;
    ::sched_getaffinity(0, sizeof processors, &processors);
    for (int busy = subjects; busy < CPU_COUNT(&processors); ++busy)
      spinners_.emplace_back(Words{target_path("stacks"), "vdso"});
  }

 private:
  std::list<Target> spinners_;
};

double processor_seconds(const Child& child) {
  const LiveProcess process = LiveProcess::open(child.pid()).value();
  Duration all{};
  for (const pid_t tid : process.threads()) {
    const std::string text = process.read(fmt::format("task/{}/schedstat", tid)).value_or("");
    all += parse_scheduling(text).value_or(Scheduling()).running;
  }
  return to_seconds(all);
}

void slowdown_rows(const std::vector<double>& added, const std::vector<double>& own, double limit) {
  const double slowdown = median(added) * 100;
  row("time lost, less a run without",
      fmt::format("{:.2f}% (rounds from {:.2f} to {:.2f}), target under {}%: {}", slowdown,
                  quantile(added, 0) * 100, quantile(added, 0.99) * 100, limit,
                  slowdown < limit ? "met" : "MISSED"));
  row("the sampler's processor time", fmt::format("{:.2f}% of the time", median(own) * 100));
}

/// A tick causes no context switch, so its pause is all gaps less those of as long a time without a sampler.
double pause_of_tick(Subject& subject, const Words& sampler_at_1000_hz) {
  Child sampler(sampler_at_1000_hz);
  std::this_thread::sleep_for(700ms);
  const double with = subject.time_lost();
  sampler.signal(SIGINT);
  if (const Outcome outcome = sampler.finish(); outcome.status != 0 && outcome.status != 128 + SIGINT)
    throw std::runtime_error(sampler_at_1000_hz[0] + " failed: " + outcome.err);
  return (with - subject.time_lost()) / 1000;
}

}  // namespace

void measure_full_pause() {
  const Load load(1);
  for (const auto& [depth, limit] : {std::pair(50, 1.3), std::pair(1000, 2.5)}) {
    Subject subject(depth);
    std::vector<double> floor;
    std::vector<double> ours;
    const auto add_stops = [&](std::vector<double>& pauses) {
      for (const double stop : subject.gaps().stops) pauses.push_back(stop);
    };
    for (int round = 0; round < 5; ++round) {
      subject.gaps();
      for (int stop = 0; stop < 100; ++stop) {
        std::this_thread::sleep_for(10ms);
        stop_and_release(subject.pid());
      }
      add_stops(floor);
      run_ok(recording(subject, "/dev/null", {"-r", "100", "-n", "100"}));
      add_stops(ours);
    }
    heading(fmt::format("Median pause at {} frames, with every processor busy", depth));
    row("floor", microseconds(floor));
    row("stackshot", microseconds(ours));
    row("stackshot over the floor", against(median(ours) / median(floor), limit));
  }
}

void measure_full_slowdown() {
  Target ranks({target_path("lockstep")});
  const auto lost_over = [&](Duration time) {
    ranks.signal(SIGUSR1);
    ranks.read_line();
    std::this_thread::sleep_for(time);
    ranks.signal(SIGUSR1);
    return std::stod(ranks.read_line());
  };
  constexpr Duration kSpell = 3s;
  std::vector<double> added;
  std::vector<double> own;
  for (int round = 0; round < 7; ++round) {
    const Scratch scratch;
    Child sampler(recording(ranks, scratch / "a.shot", {"--children", "-r", "10", "-d", "1h"}));
    std::this_thread::sleep_for(1s);  // Its start is no part of its rate's cost.
    const double spent = processor_seconds(sampler);
    const double with = lost_over(kSpell);
    own.push_back((processor_seconds(sampler) - spent) / to_seconds(kSpell));
    sampler.signal(SIGINT);
    sampler.finish();
    added.push_back(with - lost_over(kSpell));
  }
  heading("Slowdown at 10 Hz of a rank on each processor, with a barrier each millisecond");
  slowdown_rows(added, own, 0.2);
}

void measure_full_launch() {
  constexpr double kSeconds = 10;
  const Words job = {target_path("lockstep"), fmt::to_string(kSeconds)};
  std::vector<double> added;
  std::vector<double> own;
  for (int round = 0; round < 3; ++round) {
    const Scratch scratch;
    Target sampler(stackshot({"-q", "-o", scratch / "a.shot", "--"}) + job);
    const double spent = processor_seconds(sampler);
    std::this_thread::sleep_for(from_seconds(kSeconds - 0.2));
    own.push_back((processor_seconds(sampler) - spent) / kSeconds);
    const double with = std::stod(sampler.verdict());
    added.push_back(with - std::stod(Target(job).verdict()));
  }
  heading("Slowdown of the same ranks in a default launch of 10 s");
  slowdown_rows(added, own, 0.3);
}

void measure_full_bias() {
  const Load load(2);
  heading(
      "A server's waiting with every processor busy, by its own clock and as sampled (target: within 3 "
      "points)");
  for (const Words& options : {Words{}, Words{"--no-stop"}}) {
    Target server({target_path("server"), "0.00009", "0.000015"});
    server.send_line();
    server.read_line();
    const double sampled =
        sample(server.pid(), Words{"-n", "4000", "-r", "200"} + options).share_of("wait_for_request");
    server.send_line();
    double count = 0, waiting = 0, cycle = 0;
    std::istringstream(server.read_line()) >> count >> count >> count >> waiting >> cycle;
    row(fmt::format("cycle of {:.0f} us {}", cycle * 1e6, options.empty() ? "" : options[0]),
        fmt::format("{:.1f}% and {:.1f}%: {}", waiting * 100, sampled * 100,
                    std::abs(sampled - waiting) <= 0.03 ? "met" : "MISSED"));
  }
}

void measure_large_frame() {
  const Scratch scratch;
  compile(scratch, "g++ -O2 -Dmain=watch_gaps -c @gaps.cpp");
  compile(scratch, "gfortran -O2 -g -fstack-arrays @built/large_array.f90 gaps.o -lstdc++ -o large_array");
  const Load load(1);
  Subject subject({"prlimit", "--stack=unlimited", scratch / "large_array"});
  const Sampled sampled = sample(subject.pid(), {"-r", "50", "-n", "100"});
  if (!sampled.first_broken().empty())
    throw std::runtime_error("a stack is not whole: " + sampled.first_broken());
  const std::vector<double> pauses = subject.gaps().stops;
  heading("Pause under a Fortran frame with an array of 96 MB, with every processor busy");
  row("stackshot", fmt::format("{}, target under 1000 us: {}", microseconds(pauses),
                               median(pauses) < 1e-3 ? "met" : "MISSED"));
}

void measure_no_stop() {
  for (const int depth : {50, 1000}) {
    Subject subject(depth);
    std::vector<double> ours;
    std::vector<double> perfs;
    for (int round = 0; round < 3; ++round) {
      ours.push_back(
          pause_of_tick(subject, recording(subject, "/dev/null", {"--no-stop", "-r", "1000", "-d", "1h"})));
      perfs.push_back(
          pause_of_tick(subject, {"perf", "record", "-q", "-e", "cpu-clock", "-F", "1000", "--call-graph",
                                  "dwarf,65024", "-o", "/dev/null", "-p", subject.pid_text()}));
    }
    heading(fmt::format("Mean pause without a stop at {} frames, with copies of up to 65,024 bytes", depth));
    row("stackshot --no-stop", fmt::format("{:.1f} us", median(ours) * 1e6));
    row("perf", fmt::format("{:.1f} us", median(perfs) * 1e6));
    row("stackshot over perf", against(median(ours) / median(perfs), 1));
  }
}

}  // namespace stackshot::test
