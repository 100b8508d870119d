#include "stackshot/views/text/memory.hpp"

#include "harness/analysed.hpp"
#include "harness/catch.hpp"
#include "stackshot/recording/file.hpp"
#include "stackshot/sampler/memory.hpp"

namespace stackshot::test {
namespace {

constexpr std::uint64_t kMegabyte = 1'000'000;

/// With the process's megabytes at each instant.
Recording with_memory(const Synthetic& app, const std::vector<std::uint64_t>& megabytes) {
  Recording recording = app.build();
  Process& process = recording.processes[0];
  for (std::uint32_t instant = 0; instant < megabytes.size(); ++instant)
    process.memory.push_back({instant, megabytes[instant] * kMegabyte});
  process.peak_memory = std::ranges::max(megabytes) * kMegabyte;
  return recording;
}

std::uint64_t megabytes_under(const Analysed& app, const std::string& place) {
  return memory_growth(app.profile).by_site[app.row(place).site] / kMegabyte;
}

}  // namespace

TEST_CASE("growth is claimed only between two samples through a line", "[memory]") {
  const Analysed app(with_memory(
      Synthetic().running(2, "main@m.cpp:1 ; read@r.cpp:1").running(3, "main@m.cpp:1 ; build@b.cpp:1"),
      {10, 20, 520, 1520, 3620}));
  CHECK(megabytes_under(app, "r.cpp:1") == 10);
  CHECK(megabytes_under(app, "b.cpp:1") == 3100);
  CHECK(megabytes_under(app, "m.cpp:1") == 3610);
  const MemoryGrowth growth = memory_growth(app.profile);
  CHECK(memory_note(growth, app.row("b.cpp:1").site) == "memory grew by 3.1 GB under this line");
  CHECK_FALSE(memory_note(growth, app.row("r.cpp:1").site));
  CHECK(peak_memory_text(app.profile, growth) == "Peak memory: 3.6 GB. It grew by 3.1 GB under b.cpp:1.");
}

TEST_CASE("a buffer that is filled and freed again counts once", "[memory]") {
  CHECK(megabytes_under(Analysed(with_memory(Synthetic().running(6, "f@f.cpp:1"), {1, 201, 1, 201, 1, 201})),
                        "f.cpp:1") == 200);
}

TEST_CASE("the hot line of a loop that leaks elsewhere is not blamed", "[memory]") {
  Synthetic loop;
  std::vector<std::uint64_t> megabytes;
  for (int turn = 0; turn < 5; ++turn)
    loop.running(9, "main@m.cpp:1 ; step@s.cpp:1").running(1, "main@m.cpp:1 ; step@s.cpp:2");
  while (megabytes.size() < 50) megabytes.push_back(10 * megabytes.size());
  const Analysed app(with_memory(loop, megabytes));
  CHECK(megabytes_under(app, "s.cpp:1") == 0);
  CHECK(megabytes_under(app, "m.cpp:1") == 490);
}

TEST_CASE("growth goes to the threads that had page faults and survives saving", "[memory]") {
  Recording recording =
      with_memory(Synthetic().running(2, "f@f.cpp:1").thread("other").running(2, "g@g.cpp:1"), {0, 400});
  recording.processes[0].memory[1].faults = {{101, 7}};
  const Analysed app(parse_recording(serialize(recording), ""));
  CHECK(app.recording.processes[0].peak_memory == 400 * kMegabyte);
  CHECK(megabytes_under(app, "f.cpp:1") == 0);
  CHECK(megabytes_under(app, "g.cpp:1") == 400);
}

TEST_CASE("a thread that has ended has no resident size", "[memory]") {
  CHECK(parse_memory_use("Name:\tx\nVmHWM:\t    2000 kB\nVmRSS:\t    1000 kB\n").value().peak == 2048000);
  CHECK_FALSE(parse_memory_use("Name:\tx\nThreads:\t2\n"));
  CHECK_FALSE(parse_resident("0 0 0 0 0 0 0\n"));
}

}  // namespace stackshot::test
