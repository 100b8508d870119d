// How time and memory grow when one size is ten times as large.

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "measure.hpp"
#include "stackshot/recording/file.hpp"

namespace stackshot::test {
namespace {

void grow(const std::string& what, long usual, const std::function<Cost(long)>& cost_at) {
  const Cost small = cost_at(usual);
  const Cost large = cost_at(usual * 10);
  row(fmt::format("{} {} to {}", what, usual, usual * 10),
      fmt::format("{:.3f} s to {:.3f} s ({:.1f}x), {:.0f} MB to {:.0f} MB ({:.1f}x)", small.processor_seconds,
                  large.processor_seconds, large.processor_seconds / small.processor_seconds, small.megabytes,
                  large.megabytes, large.megabytes / small.megabytes));
}

}  // namespace

void measure_merging() {
  const Scratch scratch;
  const Target target({target_path("sorter")});
  // Ranks of one program have most of their stacks in common.
  std::vector<Recording> kinds;
  while (kinds.size() < 10) kinds.push_back(sample(target.pid(), {"-r", "500"}).recording);
  Words files;
  double bytes = 0;
  for (int rank = 0; rank < 1000; ++rank) {
    Recording& recording = kinds[static_cast<std::size_t>(rank) % kinds.size()];
    recording.processes[0].rank = rank;
    save(recording, files.emplace_back(scratch / fmt::format("run.{}.shot", rank)));
    bytes += static_cast<double>(std::filesystem::file_size(files.back()));
  }
  // The same files in ten runs and in one, in turns, so that the machine's drift falls on both.
  constexpr int kRounds = 5;
  Cost few;
  Cost many;
  const auto add = [](Cost& mean, const Words& some, int runs) {
    const Cost cost = cost_of(stackshot({"report"}) + some, 1);
    mean = {mean.processor_seconds + cost.processor_seconds / runs, std::max(mean.megabytes, cost.megabytes)};
  };
  for (int round = 0; round < kRounds; ++round) {
    for (auto first = files.begin(); first != files.end(); first += 100)
      add(few, {first, first + 100}, 10 * kRounds);
    add(many, files, kRounds);
  }
  heading(fmt::format("Merging and ranking the recordings of ranks, {:.0f} MB for 1,000", bytes / 1e6));
  row("100 ranks", cost_text(few));
  row("1,000 ranks", cost_text(many));
  row("time of 1,000 over 100", against(many.processor_seconds / few.processor_seconds, 12));
}

void measure_many_threads() {
  const Scratch scratch;
  const Cost cost = cost_of(recording(Subject(50, 10'000), scratch / "a.shot", {}), 1);
  heading("100 instants of 10,000 threads: processor time and peak memory");
  row("stackshot", fmt::format("{}, target at most 150 MB: {}", cost_text(cost),
                               cost.megabytes <= 150 ? "met" : "MISSED"));
}

void measure_growth() {
  const Scratch scratch;
  const std::string file = scratch / "a.shot";
  const auto record = [&](const Child& target, const Words& options, const Words& before = {}) {
    return cost_of(before + recording(target, file, options), 1);
  };
  heading("Growth at ten times the size: processor time and peak memory of 100 instants");
  grow("threads", 1000, [&](long size) {
    return record(Subject(50, size), {"-r", "10"}, {"prlimit", "--nofile=1024:"});
  });
  row("report on that", fmt::format("{:.2f} s", cost_of(stackshot({"report", file}), 1).processor_seconds));
  grow("same, hard limit 1024:", 1000, [&](long size) {
    return record(Subject(50, size), {"-r", "10"}, {"prlimit", "--nofile=1024"});
  });
  grow("frames", 1000, [&](long size) { return record(Subject(size), {"-r", "25"}); });
  grow("mappings", 5000, [&](long size) { return record(Subject(50, 0, size), {"-r", "50"}); });
  grow("instants", 1000, [&](long size) {
    return record(Target({target_path("sorter")}), {"-r", "1000", "-n", std::to_string(size)});
  });

  // Copies of one object add units that no sample falls in, as most of a large program's are.
  compile(scratch, "g++ -O2 -g -c @built/templates.cpp");
  grow("copies of the DWARF", 20, [&](long copies) {
    run_ok(Words{"g++", "-fuse-ld=lld", "-Wl,--allow-multiple-definition", "-o", "large"} +
               Words(static_cast<std::size_t>(copies), "templates.o"),
           {scratch.path()});
    return record(Child({scratch / "large", "forever"}), {"-r", "50"});
  });
  row("size of the larger program",
      fmt::format("{:.0f} MB", static_cast<double>(std::filesystem::file_size(scratch / "large")) / 1e6));

  const Subject crowd(50, 10'000);
  const Window window = sample(crowd.pid(), {"-r", "1000", "-n", "20"}).window();
  row("1000 Hz asked of 10,000 threads",
      fmt::format("{:.3g} Hz, {}", window.rate, window.slowed ? "and says so" : "and DOES NOT say so"));
}

}  // namespace stackshot::test
