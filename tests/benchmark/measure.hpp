#pragma once

#include <string>
#include <vector>

#include "harness/sampled.hpp"

namespace stackshot::test {

// Each prints a table. `program` is the command whose symbols to measure on, or empty.
void measure_pause();
void measure_slowdown();
/// `choice` names the activities, languages and users to keep to, if any, and may have --no-stop.
void measure_shares(const Words& choice);
void measure_idle_threads();
void measure_symbols(const Words& program);
void measure_daemon();
void measure_merging();
void measure_many_threads();
void measure_growth();
void measure_script_pause();
void measure_aftermath();

struct Gaps {
  double seconds = 0;
  double total = 0;
  long idle_wakeups = 0;
  std::vector<double> stops;
};

/// tests/targets/gaps.cpp, running.
class Subject : public Target {
 public:
  explicit Subject(long depth, long idle_threads = 0, long mappings = 0);
  /// Another program that reports its gaps in the same way.
  explicit Subject(const Words& command) : Target(command) {}

  /// Since the last call.
  Gaps gaps();
  /// The part of its time that it loses, as the median of short spells from now on.
  double time_lost();
};

struct Cost {
  double processor_seconds = 0;
  double megabytes = 0;
};

/// The medians over some runs of a command.
Cost cost_of(const Words& command, int runs = 3);
std::string cost_text(const Cost& cost);

Words recording(const Child& target, const std::string& path, const Words& options);
Words eu_stack(const Child& target);
Words gdb(const Child& target);

/// The least that any ptrace sampler must do.
void stop_and_release(pid_t pid);
std::string microseconds(const std::vector<double>& pauses);

double quantile(std::vector<double> values, double part);
double median(const std::vector<double>& values);
double sum(const std::vector<double>& values);

void heading(const std::string& text);
void row(const std::string& what, const std::string& figures);
/// "1.20x, target at most 1.5x: met".
std::string against(double ratio, double limit, bool at_most = true);

}  // namespace stackshot::test
