// What a recording knows beside the stacks, and of threads that hardly live.

#include <algorithm>

#include "harness/catch.hpp"
#include "harness/cores.hpp"

namespace stackshot::test {

TEST_CASE("a sample in a system call names what it acts on and wakes nothing", "[facts]") {
  const Scratch scratch;
  Target target({target_path("call_objects")}, {scratch.path()});
  const std::string port = target.read_line();
  wait_until_asleep(target.pid());
  const Sampled sampled = sample(target.pid(), {"-n", "20", "-r", "20"});
  const auto object_of = [&](const std::string& thread) {
    const std::optional<Id> object = sampled.of_thread(thread).at(0).sample.object;
    return object ? sampled.recording.objects[*object] : Object();
  };
  CHECK(object_of("pipe").name.starts_with("pipe:["));
  CHECK(object_of("pipe").bytes == 1U);
  CHECK(object_of("file") == Object{scratch / "a fifo", (1 << 20) + 5});
  CHECK(object_of("path") == Object{"unopened"});
  CHECK(object_of("client") == Object{"tcp 127.0.0.1:" + port, 100});
  CHECK(object_of("listener").name == "tcp port " + port);
  CHECK(object_of("unix").name == "unix app.sock");
  CHECK(object_of("nothing") == Object());
  CHECK(sampled.window().stops == 0);
}

TEST_CASE("page faults and the wait for a processor are recorded", "[facts]") {
  const Target target({target_path("faulting")});
  const Sampled sampled = sample(target.pid(), {"-n", "100", "-r", "100"});
  const auto in_faults = [&](const std::string& thread) {
    return std::ranges::count_if(sampled.of_thread(thread),
                                 [](const SeenSample& one) { return one.sample.in_page_fault; });
  };
  CHECK(in_faults("fresh") >= 20);
  CHECK(in_faults("kept") <= 3);
  const Usage fresh = sampled.of_thread("fresh").at(0).thread.usage.value();
  const Usage kept = sampled.of_thread("kept").at(0).thread.usage.value();
  CHECK(fresh.page_faults > 1000);
  CHECK(fresh.kernel > fresh.user);
  CHECK(kept.user > kept.kernel);
  CHECK(kept.queued > sampled.window().duration / 5);
  CHECK(sampled.window().processors == 1);
}

TEST_CASE("children and threads that live half a millisecond get their share", "[facts][paced]") {
  const std::string kind = GENERATE("child", "thread");
  CAPTURE(kind);
  const Scratch scratch;
  Child sampler(stackshot(
      {"-q", "-n", "600", "-r", "200", "-o", scratch / "a.shot", "--", target_path("short_lived"), kind}));
  sampler.expect_line("ready");
  wait_until("the window's end", [&] {
    return exists(scratch / "a.shot") && read_samples(scratch / "a.shot").window().instants == 600;
  });
  const double truth = std::stod(sampler.finish().out);
  const Sampled sampled = read_samples(scratch / "a.shot");
  const auto seconds_in = [&](const char* function) {
    double seconds = 0;
    for (const SeenSample& one : sampled.with(function)) seconds += one.sample.weight;
    return seconds;
  };
  const double theirs = seconds_in("in_newcomer");
  const double parents = seconds_in("in_parent");
  const double unseen = sampled.window().unseen;
  // On a crowded machine we cannot always be in time, and then the recording says how much it lacks.
  CHECK((theirs + unseen) / (theirs + unseen + parents) > truth - 0.3);
  CHECK(theirs > unseen / 4);
  // The wait for a first turn on a processor is not part of the work that follows.
  CHECK(theirs / (theirs + parents) < truth + 0.2);
}

TEST_CASE("mpirun is not a rank although Slurm has numbered its job", "[facts]") {
  const Scratch scratch;
  run_ok(stackshot({"-q", "-o", "a.shot", "--", "sh", "-c", "PMI_RANK=1 sleep 0.3 & sleep 0.3; wait"}),
         {scratch.path(), {"SLURM_PROCID=0"}});
  const std::vector<Process> processes = read_samples(scratch / "a.shot").recording.processes;
  CHECK(std::ranges::count(processes, 1, &Process::rank) >= 1);
  CHECK(std::ranges::count(processes, 0, &Process::rank) == 0);
}

TEST_CASE("with --verbose each decision goes to standard error", "[facts]") {
  const Target target({target_path("sleeper")});
  const Outcome outcome = run(stackshot({"dump", "--verbose", "-p", target.pid_text()}));
  CHECK_THAT(outcome.err, has("thread " + target.pid_text()) && has("libc.so.6"));
  CHECK_THAT(run(stackshot({"dump", "-p", target.pid_text()})).err, is_empty());
}

}  // namespace stackshot::test
