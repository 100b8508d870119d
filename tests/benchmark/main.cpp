// Measures stackshot and its peers on the same targets in one run. docs/performance.md has the method.

#include <algorithm>
#include <cstdlib>

#include "comparing.hpp"
#include "full.hpp"
#include "measure.hpp"
#include "ranks.hpp"
#include "reading.hpp"
#include "stackshot/support/error.hpp"

int main(int argc, char** argv) try {
  using namespace stackshot::test;
  Words names(argv + 1, argv + argc);
  const auto dashes = std::ranges::find(names, "--");
  const Words program(dashes == names.end() ? dashes : dashes + 1, names.end());
  names.erase(dashes, names.end());
  ::unsetenv("DEBUGINFOD_URLS");  // The peers would wait for the network.

  const std::vector<std::pair<std::string, std::function<void()>>> measures = {
      {"pause", measure_pause},
      {"scripts", measure_script_pause},
      {"slowdown", measure_slowdown},
      {"shares", [&] { measure_shares(program); }},
      {"threads", measure_idle_threads},
      {"symbols", [&] { measure_symbols(program); }},
      {"daemon", measure_daemon},
      {"aftermath", measure_aftermath},
      {"guard", measure_guard},
      {"scale", measure_scale},
      {"merging", measure_merging},
      {"reading", measure_reading},
      {"full-pause", measure_full_pause},
      {"full-slowdown", measure_full_slowdown},
      {"full-launch", measure_full_launch},
      {"full-bias", measure_full_bias},
      {"large-frame", measure_large_frame},
      {"no-stop", measure_no_stop},
      {"many-threads", measure_many_threads},
      {"growth", measure_growth},
      {"ranks", measure_ranks}};
  std::size_t done = 0;
  for (const auto& [name, measure] : measures) {
    if (!names.empty() && std::ranges::count(names, name) == 0) continue;
    measure();
    ++done;
  }
  if (done >= names.size()) return 0;
  std::string known = "Choose from:";
  for (const auto& [name, measure] : measures) known += " " + name;
  stackshot::tell("there is no such measure", known);
  return stackshot::kExitUsage;
} catch (const std::exception& error) {
  stackshot::tell("the benchmark failed", error.what());
  return stackshot::kExitFailed;
}
