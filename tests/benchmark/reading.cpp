#include "reading.hpp"

#include <fmt/format.h>

#include <ctime>
#include <random>

#include "harness/synthetic.hpp"
#include "measure.hpp"
#include "stackshot/recording/file.hpp"

namespace stackshot::test {
namespace {

std::string repeated(const std::string& text, long times) {
  std::string result;
  while (times-- > 0) result += text;
  return result;
}

Synthetic long_name(long scopes) {
  return Synthetic().running(40, "main@m.cpp:1 ; " + repeated("a::", scopes) + "f@m.cpp:2");
}

Synthetic long_function(long lines) {
  Synthetic app;
  for (std::uint32_t line = 1; line <= lines; ++line)
    app.source("m.cpp", line, fmt::format("work({});", line % 500))
        .running(1, fmt::format("main@m.cpp:{}", line));
  return app;
}

Synthetic deep_stacks(long frames) {
  return Synthetic().running(81, "main@m.cpp:1" + repeated(" ; walk@m.cpp:2", frames));
}

/// Every stack is another, as in a recursive descent.
Synthetic varied_deep_stacks(long frames) {
  std::minstd_rand random(1);
  Synthetic app;
  for (int sample = 0; sample < 100; ++sample) {
    std::string stack = "main@m.cpp:1";
    for (long depth = 0; depth < frames; ++depth)
      stack += fmt::format(" ; f{0}@m.cpp:{0}", 2 + random() % std::uint64_t(frames));
    app.running(1, stack);
  }
  return app;
}

/// Eight threads that are on a thousand stacks of 31 frames at random, with some dozens of rows.
Recording long_parallel_run(std::uint32_t samples) {
  constexpr std::uint32_t kThreads = 8, kStacks = 1000;
  std::minstd_rand random(1);
  Synthetic app;
  for (std::uint32_t number = 0; number < kStacks; ++number) {
    std::string stack = "main@m.cpp:1";
    for (int depth = 1; depth < 30; ++depth) stack += fmt::format(" ; f{0}@m.cpp:{0}", 2 + random() % 2000);
    app.running(1, stack + fmt::format(" ; leaf@leaf.cpp:{}", 1 + random() % 30));
  }
  for (std::uint32_t thread = 1; thread < kThreads; ++thread) app.thread("worker");
  Recording recording = app.build();
  recording.samples.clear();
  for (std::uint32_t id = 0; id < samples; ++id) {
    const std::uint32_t instant = id / kThreads;
    recording.samples.push_back({instant, instant / 10.0, 0.1, id % kThreads, Id(random() % kStacks)});
  }
  recording.windows[0].instants = samples / kThreads;
  recording.windows[0].duration = recording.windows[0].instants / 10.0;
  return recording;
}

void compare_report_with_reading() {
  const Scratch scratch;
  const std::string path = scratch / "a.shot";
  save(long_parallel_run(1'000'000), path);
  std::vector<double> readings;
  for (int run = 0; run < 3; ++run) {
    const std::clock_t start = std::clock();
    load(path);
    readings.push_back(double(std::clock() - start) / CLOCKS_PER_SEC);
  }
  const double report = cost_of({stackshot_path(), "report", path}).processor_seconds;
  row("report, a million samples of 8 threads",
      fmt::format("{:.2f} s, of which {:.2f} s to read them: {}", report, median(readings),
                  against(report / median(readings), 3)));
}

Synthetic pool(long threads) {
  Synthetic app;
  while (threads-- > 0) app.thread("pool").running(50, "work@m.cpp:1").blocked(50, "work@m.cpp:2", "futex");
  return app;
}

/// The output is dropped, since holding it would be the benchmark's own cost.
void grow(const std::string& what, long usual, Synthetic (*make)(long), const std::string& command) {
  const Scratch scratch;
  const auto cost_at = [&](long size) {
    return cost_of({"sh", "-c", "exec \"$0\" " + command + " >/dev/null", stackshot_path(),
                    make(size).save(scratch / "a.shot")});
  };
  const Cost small = cost_at(usual);
  const Cost large = cost_at(usual * 10);
  row(fmt::format("{} {} to {}", what, usual, usual * 10), cost_text(small) + " to " + cost_text(large));
}

}  // namespace

void measure_reading() {
  heading("Reading a recording of ten times the size: processor time and peak memory");
  grow("report, scopes in a name", 30'000, long_name, R"(report "$1")");
  grow("diff, lines in a function", 2000, long_function, R"(diff "$1" "$1")");
  grow("samples --json, frames", 10'000, deep_stacks, R"(samples --json "$1")");
  grow("report, threads in a pool", 1000, pool, R"(report "$1")");
  grow("report, frames", 300, varied_deep_stacks, R"(report "$1")");
  compare_report_with_reading();
}

}  // namespace stackshot::test
