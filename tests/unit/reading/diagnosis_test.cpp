#include "stackshot/analysis/diagnosis/diagnosis.hpp"

#include <random>

#include "harness/analysed.hpp"
#include "harness/catch.hpp"
#include "stackshot/analysis/diagnosis/repeats.hpp"
#include "stackshot/knowledge/binding.hpp"
#include "stackshot/knowledge/builds.hpp"
#include "stackshot/knowledge/causes.hpp"
#include "stackshot/process/live/host.hpp"
#include "stackshot/unwind/call_history.hpp"

namespace stackshot::test {
namespace {

std::string diagnosis_of(const Recording& recording) {
  const Profile profile = as_shown(analyze(recording));
  std::string text;
  for (const Finding& finding : diagnose(profile, overview_of(profile)))
    text += std::string(to_string(finding.kind)) + ": " + finding.text + "\n";
  return text;
}

/// The places of the calls that repeat, given each sample's number of new frames.
std::string repeated_places(Recording recording, const std::function<std::uint32_t(Id)>& new_frames) {
  for (Id id = 0; id < recording.samples.size(); ++id) recording.samples[id].new_frames = new_frames(id);
  const Analysed app(std::move(recording));
  std::string places;
  for (const RepeatedCall& call : repeats_of(app.profile, app.profile.matched, app.row("leaf").site).calls)
    places += app.place(call.site) + " ";
  return places;
}

}  // namespace

TEST_CASE("a call repeats only where no one call can hold most of the cost", "[diagnosis]") {
  const Recording recording = Synthetic().running(100, "main@m.c:1 ; step@m.c:2 ; leaf@m.c:3").build();
  CHECK(repeated_places(recording, [](Id) { return 0U; }).empty());
  CHECK(repeated_places(recording, [](Id) { return 2U; }) == "m.c:2 m.c:3 ");
  CHECK(repeated_places(recording, [](Id id) { return id % 20 == 0 ? 3U : 2U; }) == "m.c:1 m.c:2 m.c:3 ");
  CHECK(repeated_places(recording, [](Id id) { return id == 50 ? 3U : 2U; }) == "m.c:2 m.c:3 ");
  CHECK(repeated_places(recording, [](Id id) { return id < 30 ? 3U : 0U; }).empty());
}

TEST_CASE("what a line calls is not said to call the line", "[diagnosis]") {
  const Recording recording = Synthetic().running(100, "leaf@m.c:3 ; force@m.c:9 ; leaf@m.c:3").build();
  CHECK(repeated_places(recording, [](Id) { return 2U; }).empty());
}

TEST_CASE("a new call goes out through the functions that have no loop around it", "[diagnosis]") {
  Recording recording = Synthetic().running(100, "main@m.c:1^10 ; ~step@m.c:2^10 ; leaf@m.c:3^20").build();
  CHECK(repeated_places(recording, [](Id) { return 2U; }) == "m.c:2 m.c:3 ");
  recording.modules[0].code[0x10].outside_loops = 1;
  CHECK(repeated_places(recording, [](Id) { return 2U; }) == "m.c:1 m.c:2 m.c:3 ");
}

TEST_CASE("an interpreter's new call is not a script's", "[diagnosis]") {
  const RawStack stack{.frames = std::vector<RawFrame>(4),
                       .scripts = {{.native_level = 2}, {.native_level = 2}}};
  const Time first, second = first + std::chrono::seconds(1);
  const auto new_frames = [&](const Renewal& renewal, bool is_proof = true) {
    return CallHistory{second, {renewal}}.new_frames(stack, first,
                                                     [&](const auto&, const auto&) { return is_proof; });
  };
  CHECK(new_frames({first, false, 1}) == 2);
  CHECK(new_frames({first, false, 0}) == 6);
  CHECK(new_frames({first, true, 1}) == 3);
  CHECK(new_frames({first - std::chrono::seconds(1), false, 0}) == 0);
  CHECK(new_frames({first, false, 0, FrameChange()}, false) == 0);
}

TEST_CASE("waiting for pages is swapping only where pages come back from swap", "[diagnosis]") {
  Recording recording = Synthetic().blocked(100, "main@m.c:1", "read").build();
  for (Sample& sample : recording.samples) {
    sample.syscall.reset();
    sample.in_page_fault = true;
  }
  recording.windows[0].swapped_in = 1 << 30;
  CHECK_THAT(diagnosis_of(recording), is_empty());
  recording.processes[0].swapped = 5 << 20;
  CHECK_THAT(diagnosis_of(recording), has("swapping: 100% of the time") && has("5 MiB"));
  recording.windows[0].swapped_in = 0;
  CHECK_THAT(diagnosis_of(recording), is_empty());
}

TEST_CASE("ranks that are recorded apart crowd a host only at the same time", "[diagnosis]") {
  const auto ranks = [](double gap) {
    Synthetic job;
    for (int rank = 0; rank < 4; ++rank)
      job.window(10, 1000 + gap * rank).process("sim", 200 + rank, rank).running(100, "main@m.c:1");
    Recording recording = job.build();
    for (Thread& thread : recording.threads) thread.processors = "0-1";
    return recording;
  };
  CHECK_THAT(diagnosis_of(ranks(0)), has("oversubscribed: ") && has("4 threads take turns on 2 processors"));
  CHECK_THAT(diagnosis_of(ranks(20)), is_empty());
  Recording apart = ranks(0);
  for (Process& process : apart.processes) process.host = std::to_string(process.pid);
  CHECK_THAT(diagnosis_of(apart), is_empty());
}

TEST_CASE("a list of processors reads back as it was written", "[diagnosis]") {
  std::mt19937 random(3);
  for (int round = 0; round < 100; ++round) {
    std::vector<std::uint32_t> numbers;
    for (std::uint32_t number = 0; number < 12; ++number) {
      if (random() % 2 == 0) numbers.push_back(number);
    }
    REQUIRE(parse_processor_list(processor_list(numbers)) == numbers);
  }
  CHECK(processor_list(std::vector<std::uint32_t>{0, 1, 2, 8}) == "0-2,8");
  for (const char* damaged : {"0-4000000000", "3,1", "1-2-3", "x", "0-9,0-9"})
    CHECK(parse_processor_list(damaged).empty());
}

TEST_CASE("the host's counters give its idle processors and its swapping", "[diagnosis]") {
  const auto before = parse_host_counters(
      "cpu  9 9 9 9\ncpu0 10 0 0 500 0 0 0 0 0 0\ncpu3 500 0 0 10 0 0 0 0 0 0\nintr 4\n", "");
  const auto after = parse_host_counters("cpu0 90 0 0 520 0 0 0 0 0 0\ncpu3 520 0 0 50 40 0 0 0 900 0\n",
                                         "pswpout 1\npswpin 7\n");
  CHECK(idle_processors(before, after) == std::vector<std::uint32_t>{3});
  CHECK(after.pages_swapped_in == 7);
}

TEST_CASE("binders, options and growing lines are known by their text", "[diagnosis]") {
  using Names = std::vector<std::string>;
  CHECK(find_binders({"SLURM_CPU_BIND_TYPE=mask_cpu:", "OMP_PROC_BIND=false"}, "") == Names{"Slurm"});
  CHECK(find_binders({}, "hydra_pmi_proxy") == Names{"mpiexec"});
  CHECK(find_binders({}, std::nullopt) == Names{"cpuset"});
  CHECK(find_binders({}, "bash").empty());
  CHECK(slow_options_stated("GNU C17 12.2.0 -g -O2 -O0") == "-O0");
  CHECK(slow_options_stated("GNU C++17 12.2.0 -g -Og") == "");
  CHECK_FALSE(slow_options_stated("GNU AS 2.40"));
  CHECK_FALSE(slow_options_stated("GNU C17 12.2.0"));
  for (const char* line :
       {"x <- c(x, 1)", "for (i in 1:9) d <<- rbind(d, r)", "self.a = np.append(self.a, 1)"})
    CHECK(assigns_from_itself(line));
  for (const char* line : {"x <- c(xs, 1)", "a = np.append(self.a, 1)", "f(x)", "= x"})
    CHECK_FALSE(assigns_from_itself(line));
}

}  // namespace stackshot::test
