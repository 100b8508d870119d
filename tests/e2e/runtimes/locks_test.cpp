#include <algorithm>
#include <csignal>
#include <map>
#include <set>

#include "harness/catch.hpp"
#include "harness/cores.hpp"
#include "harness/json_output.hpp"
#include "stackshot/process/live/live_process.hpp"

namespace stackshot::test {
namespace {

using Waits = std::map<std::string, std::string>;
using Names = std::map<int, std::string>;

/// tests/targets/locks.cpp, once all its threads wait.
struct Contended {
  explicit Contended(const Words& command) : target(with_cores(command), {scratch.path()}) {
    for (std::string line; (line = target.read_line()) != "ready";)
      names[std::stoi(line.substr(line.find('=') + 1))] = line.substr(0, line.find('='));
    const std::vector<pid_t> children = LiveProcess::open(target.pid())->children_of(target.pid());
    pid = children.empty() ? target.pid() : children[0];
    wait_until_asleep(pid);
  }

  std::string kernel_core() {
    target.signal(SIGABRT);
    target.finish();
    return core_in(scratch);
  }

  Scratch scratch;
  Child target;
  Names names;
  pid_t pid = 0;
};

Waits waits_in(const std::vector<SeenSample>& samples, const Names& names) {
  Waits waits;
  for (const SeenSample& one : samples) {
    if (one.sample.waits_for) waits[names.at(one.thread.tid)] = names.at(*one.sample.waits_for);
  }
  return waits;
}

Names names_in(const Sampled& sampled) {
  Names names;
  for (const Thread& thread : sampled.recording.threads) names[thread.tid] = thread.name;
  return names;
}

Waits live_waits(pid_t pid) {
  const Sampled sampled = dumped({"-p", std::to_string(pid)});
  return waits_in(sampled.samples, names_in(sampled));
}

Waits every_kind() {
  Waits waits;
  for (const std::string kind : {"normal", "checking", "adaptive", "robust", "inherit", "shared", "std",
                                 "twice", "timed", "reader", "writer", "join"}) {
    waits[kind] = kind + " holder";
  }
  return waits;
}

std::string switches_of(pid_t pid) {
  const auto process = LiveProcess::open(pid);
  std::string all;
  for (const pid_t tid : process->threads())
    all += process->read("task/" + std::to_string(tid) + "/schedstat").value();
  return all;
}

void check_deadlock(const Words& source, const Names& names) {
  const nlohmann::json dump = json_from(Words{"dump"} + source);
  std::set<std::set<std::string>> cycles;
  for (const nlohmann::json& cycle : dump.at("deadlocks")) {
    std::set<std::string> members;
    for (const int tid : cycle) members.insert(names.at(tid));
    cycles.insert(members);
  }
  CHECK(cycles == std::set<std::set<std::string>>{{"first", "second"}, {"self"}});

  const std::string text = run_ok(stackshot(Words{"dump"} + source));
  CAPTURE(text);
  CHECK_THAT(text, has("eadlock"));
  for (const char* mark : {"first", "second"})
    CHECK_THAT(text, has("locks.cpp:" + std::to_string(marked_line("locks.cpp", mark))));
  std::map<std::string, std::size_t> places;
  for (const auto& [tid, name] : names) places[name] = text.find(std::to_string(tid));
  CHECK(std::max(places["first"], places["second"]) < places["bystander"]);
}

}  // namespace

TEST_CASE("each kind of lock names its holder and no other wait names anyone", "[locks]") {
  const Contended contended({target_path("locks"), "kinds"});
  const std::string before = switches_of(contended.pid);
  CHECK(live_waits(contended.pid) == every_kind());
  const Sampled sampled = sample(contended.pid, {"-n", "5", "-r", "100"});
  CHECK(std::ranges::count_if(sampled.samples, [](const SeenSample& one) {
          return one.sample.waits_for.has_value();
        }) == 5 * std::ssize(every_kind()));
  CHECK(switches_of(contended.pid) == before);
}

TEST_CASE("holders are named in gcore's core and after its stop", "[locks]") {
  const Contended contended({target_path("locks"), "kinds"});
  const Sampled core = dumped({"--core", gcore(contended.pid, contended.scratch)});
  CHECK(waits_in(core.samples, contended.names) == every_kind());
  wait_until_asleep(contended.pid);
  CHECK(live_waits(contended.pid) == every_kind());
}

TEST_CASE("holders are named in the kernel's core", "[locks]") {
  SKIP_WITHOUT_CORES();
  Contended contended({target_path("locks"), "kinds"});
  CHECK(waits_in(dumped({"--core", contended.kernel_core()}).samples, contended.names) == every_kind());
}

TEST_CASE("holders are named in a static program", "[locks]") {
  const Scratch scratch;
  compile(scratch, "g++ -std=c++17 -static -pthread @locks.cpp -o locks");
  const Contended contended({scratch / "locks", "kinds"});
  CHECK(live_waits(contended.pid) == every_kind());
}

TEST_CASE("holders in a PID namespace go by the ids that we see", "[locks]") {
  SKIP_UNLESS(is_root(), "a PID namespace needs root");
  const Contended contended({"unshare", "--pid", "--fork", "--kill-child", target_path("locks"), "kinds"});
  CHECK(contended.names.begin()->first == 2);
  CHECK(live_waits(contended.pid) == every_kind());
  const Names outside = names_in(dumped({"-p", std::to_string(contended.pid)}));
  CHECK(waits_in(dumped({"--core", gcore(contended.pid, contended.scratch)}).samples, outside) ==
        every_kind());
}

TEST_CASE("a holder that changes while its waiter sleeps is followed", "[locks]") {
  Contended contended({target_path("locks"), "relay"});
  const std::string path = contended.scratch / "a.shot";
  Child sampler(stackshot({"-q", "-p", contended.target.pid_text(), "-r", "100", "-d", "1h", "-o", path}));
  wait_until("the first samples", [&] { return exists(path); });
  contended.target.send_line();
  contended.target.expect_line("passed");
  wait_for_wakes(sampler, 40);
  sampler.signal(SIGTERM);
  REQUIRE(sampler.finish().status == 0);
  const std::vector<SeenSample> waiter = read_samples(path).of_thread("waiter");
  CHECK(waits_in({waiter.front()}, contended.names) == Waits{{"waiter", "early"}});
  CHECK(waits_in({waiter.back()}, contended.names) == Waits{{"waiter", "late"}});
}

TEST_CASE("a busy lock is never taken for a deadlock", "[locks]") {
  const Target target({target_path("busy_lock")});
  const Sampled sampled = sample(target.pid(), {"-n", "300", "-r", "300"});
  std::size_t named = 0;
  for (const SeenSample& one : sampled.samples) {
    named += one.sample.waits_for ? 1 : 0;
    REQUIRE(one.sample.waits_for != one.thread.tid);
  }
#ifdef STACKSHOT_SANITIZED  // Such a sampler is too slow to read most holders before the lock moves on.
  CHECK(named > 0);
#else
  CHECK(named > 100);
#endif
}

TEST_CASE("a deadlock comes first and apart from its bystanders", "[locks]") {
  Contended contended({target_path("locks"), "deadlock"});
  check_deadlock({"-p", contended.target.pid_text()}, contended.names);
  check_deadlock({"--core", gcore(contended.pid, contended.scratch)}, contended.names);
}

}  // namespace stackshot::test
