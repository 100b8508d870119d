// What a Python program feels.

#include <fmt/format.h>

#include <thread>

#include "harness/scripts.hpp"
#include "measure.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot::test {
namespace {

using namespace std::chrono_literals;

constexpr int kScriptRounds = 5;
constexpr int kScriptStops = 100;

std::string conda_program(const std::string& environment, const std::string& package,
                          const std::string& program) {
  const std::string folder = run_ok({"bash", "-c", R"(source "$0" && environment "$@")",
                                     source_path("tests/scripts/environment.sh"), environment, package});
  return fmt::format("{}/bin/{}", trim(folder), program);
}

}  // namespace

void measure_script_pause() {
  const Scratch scratch;
  compile(scratch, "g++ -O2 -shared -fPIC @gaps.cpp -o gaps.so");
  const std::string py_spy = conda_program("py-spy", "py-spy", "py-spy");
  // Up to 3.10 each Python frame is an object of its own, with native frames of its own.
  for (const std::string& interpreter : {conda_program("py3.9", "python=3.9", "python3"), python3(),
                                         conda_program("py3.14", "python=3.14", "python3")}) {
    Subject subject({interpreter, script("deep.py"), scratch / "gaps.so"});
    std::vector<double> floor;
    std::vector<double> ours;
    std::vector<double> theirs;
    const auto add_stops = [&](std::vector<double>& pauses) {
      for (const double stop : subject.gaps().stops) pauses.push_back(stop);
    };
    for (int round = 0; round < kScriptRounds; ++round) {
      subject.gaps();
      for (int stop = 0; stop < kScriptStops; ++stop) {
        std::this_thread::sleep_for(10ms);
        stop_and_release(subject.pid());
      }
      add_stops(floor);
      const Sampled sampled = sample(subject.pid(), {"-r", "100", "-n", std::to_string(kScriptStops)});
      if (sampled.samples.back().count("level_") != 48)
        throw std::runtime_error("the Python frames are missing");
      add_stops(ours);
      run_ok({py_spy, "record", "--native", "-r", "100", "-d", "1", "-f", "raw", "-o", scratch / "spy", "-p",
              subject.pid_text()});
      add_stops(theirs);
    }
    heading(fmt::format("Median pause at 50 frames of {}", trim(run_ok({interpreter, "--version"}))));
    row("floor", microseconds(floor));
    row("stackshot", microseconds(ours));
    row("py-spy --native", microseconds(theirs));
    row("stackshot over the floor", against(median(ours) / median(floor), 2.5));
  }
}

}  // namespace stackshot::test
