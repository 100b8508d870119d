#include <csignal>

#include "findings.hpp"
#include "harness/catch.hpp"

namespace stackshot::test {
namespace {

Words two_ranks(const std::string& way) {
  return {"mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "2", "./ranks", way};
}

}  // namespace

TEST_CASE("a serial part and an imbalance are named with their lines", "[findings][paced]") {
  const Scratch folder;
  compile(folder, "gcc -O2 -g -fopenmp @causes/threads.c -o threads");
  const std::vector<std::array<std::string, 3>> cases = {{"serial", "serial", "only one of its 2 threads"},
                                                         {"brief", "serial", "only one of its 2 threads"},
                                                         {"locked", "serial", "wait for a lock"},
                                                         {"schedule", "imbalance", "wait for thread"},
                                                         {"uneven", "imbalance", "wait for thread"}};
  for (const auto& [way, kind, words] : cases) {
    CAPTURE(way);
    const Diagnosis found(record_whole(folder, {"./threads", way}, {"OMP_WAIT_POLICY=passive"}));
    CHECK(found.kinds == kind);
    CHECK_THAT(found.text, has(words));
    CHECK(found.lines == marked_lines("causes/threads.c", {way}));
  }
}

TEST_CASE("a deadlock and a hang are named, and a long sleep is neither", "[findings]") {
  const Scratch folder;
  compile(folder, "gcc -O2 -g -fopenmp @causes/threads.c -o threads");
  const auto [way, kind] = GENERATE(
      table<std::string, std::string>({{"crossed", "deadlock"}, {"forgotten", "hang"}, {"patient", ""}}));
  const Target target({folder / "threads", way});
  wait_until("its threads wait", [&] { return thread_states(target.pid()) == "SSS"; });
  const Diagnosis found(sample(target.pid(), {"-d", "1.3", "-r", "30"}).recording);
  CHECK(found.kinds == kind);
  if (!kind.empty()) CHECK(found.lines == marked_lines("causes/threads.c", {way}));
}

TEST_CASE("a rank that holds up the others is named, and so is a hang of ranks", "[findings][paced]") {
  const Scratch folder;
  compile(folder, "mpicc -O2 -g @causes/ranks.c -o ranks");
  const Diagnosis uneven(record_whole(folder, two_ranks("uneven")));
  CHECK(uneven.kinds == "imbalance");
  CHECK_THAT(uneven.text, has("wait for rank 1 at"));
  CHECK(uneven.lines == marked_lines("causes/ranks.c", {"extra"}));
  CHECK_THAT(Diagnosis(record_whole(folder, two_ranks("even"))).text, is_empty());

  Child job(two_ranks("hang"), {folder.path()});
  job.expect_line("ready");
  const Diagnosis hung(sample(job.pid(), {"--children", "-d", "1.5", "-r", "30"}).recording);
  job.signal(SIGTERM);
  job.finish();
  CHECK(hung.kinds == "hang");
  CHECK_THAT(hung.text, has("rank 0 and 1 more wait at ranks.c"));
}

}  // namespace stackshot::test
