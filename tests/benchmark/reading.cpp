#include "reading.hpp"

#include <fmt/format.h>

#include "harness/synthetic.hpp"
#include "measure.hpp"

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
}

}  // namespace stackshot::test
