#include "measure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <numeric>
#include <sstream>
#include <thread>

#include "stackshot/support/files.hpp"

namespace stackshot::test {

Subject::Subject(long depth, long idle_threads, long mappings)
    : Target({target_path("gaps"), std::to_string(depth), std::to_string(idle_threads),
              std::to_string(mappings)}) {}

Gaps Subject::gaps() {
  signal(SIGUSR1);
  std::istringstream line(read_line());
  Gaps gaps;
  line >> gaps.seconds >> gaps.total >> gaps.idle_wakeups;
  for (double stop = 0; line >> stop;) gaps.stops.push_back(stop);
  return gaps;
}

double Subject::time_lost() {
  std::vector<double> parts;
  for (gaps(); parts.size() < 15;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    const Gaps spell = gaps();
    parts.push_back(spell.total / spell.seconds);
  }
  return median(parts);
}

Cost cost_of(const Words& command, int runs) {
  std::vector<double> seconds;
  std::vector<double> megabytes;
  for (int count = 0; count < runs; ++count) {
    const Outcome outcome = run(command);
    // The peers exit with 1 when they have done the work but failed on one stack or address.
    const bool is_ours = std::ranges::count(command, stackshot_path()) > 0;
    if (outcome.status > (is_ours ? 0 : 1)) throw std::runtime_error(command[0] + " failed: " + outcome.err);
    seconds.push_back(outcome.processor_seconds);
    megabytes.push_back(outcome.peak_bytes / 1e6);
  }
  return {median(seconds), median(megabytes)};
}

std::string cost_text(const Cost& cost) {
  return fmt::format("{:.3f} s, {:.0f} MB", cost.processor_seconds, cost.megabytes);
}

Words recording(const Child& target, const std::string& path, const Words& options) {
  return stackshot({"record", "-q", "-p", target.pid_text(), "-o", path}) + options;
}

Words eu_stack(const Child& target) { return {"eu-stack", "-n", "0", "-p", target.pid_text()}; }

Words gdb(const Child& target) {
  return {"gdb", "-nx", "-batch", "-ex", "thread apply all bt", "-p", target.pid_text()};
}

double quantile(std::vector<double> values, double part) {
  std::ranges::sort(values);
  return values.empty() ? NAN : values[static_cast<std::size_t>(static_cast<double>(values.size()) * part)];
}

double median(const std::vector<double>& values) { return quantile(values, 0.5); }

double sum(const std::vector<double>& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

void heading(const std::string& text) { print("\n" + text + "\n"); }

void row(const std::string& what, const std::string& figures) {
  print(fmt::format("  {:34} {}\n", what, figures));
}

std::string against(double ratio, double limit, bool at_most) {
  return fmt::format("{:.2f}x, target at {} {}x: {}", ratio, at_most ? "most" : "least", limit,
                     (at_most ? ratio <= limit : ratio >= limit) ? "met" : "MISSED");
}

}  // namespace stackshot::test
