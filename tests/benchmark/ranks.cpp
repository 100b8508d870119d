#include "ranks.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <chrono>
#include <filesystem>

#include "large_job.hpp"
#include "measure.hpp"
#include "stackshot/support/parallel.hpp"

namespace stackshot::test {
namespace {

constexpr std::size_t kRanks = 100'000;

struct Timed {
  double seconds = 0;
  Outcome outcome;
};

Timed timed_row(const std::string& what, const Words& arguments) {
  const auto start = std::chrono::steady_clock::now();
  Timed timed{.outcome = run(stackshot(arguments))};
  timed.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  if (timed.outcome.status != 0) throw std::runtime_error(what + " failed: " + timed.outcome.err);
  row(what, fmt::format("{:.1f} s by the clock, {:.1f} s of processor time, {:.0f} MB", timed.seconds,
                        timed.outcome.processor_seconds, timed.outcome.peak_bytes / 1e6));
  return timed;
}

}  // namespace

void measure_ranks() {
  const Scratch job;
  const Scratch results;
  const JobFiles files = write_large_job(job.path(), kRanks);
  ::syncfs(
      Descriptor(::open(job.path().c_str(), O_RDONLY | O_CLOEXEC)).get());  // Writing is not to be timed.
  heading(fmt::format("A folder of {} ranks, each {:.0f} KB of JSON in {:.0f} KB, on {} processors", kRanks,
                      files.json_bytes / kRanks / 1e3, files.packed_bytes / kRanks / 1e3,
                      usable_processors()));
  const Timed report = timed_row("report", {"report", job.path()});
  if (report.outcome.out.find(fmt::format("(ranks 0-{})", kRanks - 1)) == std::string::npos)
    throw std::runtime_error("the report lacks some ranks: " + report.outcome.out);
  row("its time over 60 s", against(report.seconds / 60, 1));
  row("its memory over 2 GB", against(report.outcome.peak_bytes / 2e9, 1));
  const auto size_row = [&](const std::string& what, const std::string& name) {
    row(what, fmt::format("{:.1f} MB", double(std::filesystem::file_size(results / name)) / 1e6));
  };
  timed_row("export of the page", {"export", job.path(), "-o", results / "job.html"});
  size_row("the page", "job.html");
  timed_row("merge", {"merge", job.path(), "-o", results / "job.shot.zst"});
  size_row("the merged file", "job.shot.zst");
  timed_row("report on the merged file", {"report", results / "job.shot.zst"});
}

}  // namespace stackshot::test
