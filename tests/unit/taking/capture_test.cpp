#include <sys/syscall.h>

#include <array>
#include <random>

#include "harness/catch.hpp"
#include "harness/scripted_source.hpp"
#include "stackshot/capture/camera.hpp"
#include "stackshot/sampler/thread_sampler.hpp"

namespace stackshot::test {
namespace {

using namespace std::chrono_literals;
using Answer = ScriptedSource::Answer;
using Outcome = SnapshotRequest::Outcome;
using Want = SnapshotRequest::Want;

/// The pc tells the snapshots apart.
Answer runs_at(Address pc) { return {Outcome::taken, {.registers = {pc, 0}}}; }
Answer waits_at(Address pc) { return {Outcome::taken, {.registers = {pc, 0}, .waiting = true}}; }

SnapshotRequest through_camera(ScriptedSource& of_waiting, ScriptedSource& of_running) {
  SnapshotRequest request;
  Camera(of_waiting, of_running).take_one(request);
  return request;
}

/// It has no code, so every stack of it is cut.
class EmptyProcess final : public SampledProcess {
 public:
  explicit EmptyProcess(SharedReaders& shared) : SampledProcess(std::make_unique<View>(), shared) {}
  const std::shared_ptr<const Process>& identity() override { return identity_; }

 private:
  struct View final : ProcessView {
    pid_t pid() const override { return 1; }
    pid_t own_id_of(pid_t tid) const override { return tid; }
    uid_t owner() const override { return 0; }
    std::vector<pid_t> threads() const override { return {1}; }
    std::vector<Mapping> mappings() const override { return {}; }
    std::string program_path() const override { return {}; }
    std::string auxiliary_vector() const override { return {}; }
    Address initial_sp() const override { return 0; }
    std::size_t read_some(Address /*address*/, std::span<char> /*buffer*/) const override { return 0; }
    std::vector<Descriptor> files_behind(const Mapping& /*mapping*/) const override { return {}; }
    Descriptor foreign_root() const override { return {}; }
  };

  std::shared_ptr<const Process> identity_ = std::make_shared<Process>(Process{.command = "app"});
};

/// A stack of one return address and one other word, at a call of `number`.
Snapshot in_call(long number, Address return_address, Address other_word, Snapshot::Care care) {
  const std::array words = {return_address, other_word, Address{0x99}};
  return {.registers = {0x10, 0x1000},
          .call = arch::Syscall{number, {3, 0, 1, 300}},
          .waiting = care != Snapshot::Care::disturbed,
          .care = care,
          .stacks = {{0x1000, std::string(reinterpret_cast<const char*>(words.data()), sizeof words)}}};
}

const std::array<arch::Registers, 3> kFrames = {{{0x10, 0x1000}, {0x77, 0x1008}, {0x99, 0x1018}}};

}  // namespace

TEST_CASE("the camera never stops a waiting thread", "[capture]") {
  ScriptedSource none{};
  ScriptedSource waiting{waits_at(1)};
  CHECK(through_camera(waiting, none).snapshot.registers.pc() == 1);
  ScriptedSource woke_once{{Outcome::woke}, waits_at(2)};
  CHECK(through_camera(woke_once, none).snapshot.registers.pc() == 2);
}

TEST_CASE("the camera falls back on the other state when the first does not come round", "[capture]") {
  ScriptedSource stays_awake{{Outcome::woke}, {Outcome::running}};
  ScriptedSource stops{runs_at(1)};
  CHECK(through_camera(stays_awake, stops).snapshot.registers.pc() == 1);
  ScriptedSource fell_asleep{{Outcome::running}, waits_at(2)};
  ScriptedSource finds_it_waiting{{Outcome::waiting}};
  CHECK(through_camera(fell_asleep, finds_it_waiting).snapshot.registers.pc() == 2);
}

TEST_CASE("the camera stops a thread only a few times and never after a failed call", "[capture]") {
  ScriptedSource running{{Outcome::running}};
  ScriptedSource breaks_waits{waits_at(1)};
  CHECK(through_camera(running, breaks_waits).outcome == Outcome::taken);
  CHECK(breaks_waits.asked.size() <= 4);
  ScriptedSource fails_a_call{{Outcome::taken, {.waiting = true, .care = Snapshot::Care::disturbed}}};
  through_camera(running, fails_a_call);
  CHECK(fails_a_call.asked.size() == 1);
}

TEST_CASE("the camera tells a thread that was lost from one that was gone or is stuck", "[capture]") {
  ScriptedSource gone{{Outcome::gone}};
  ScriptedSource running{{Outcome::running}};
  ScriptedSource stuck{{Outcome::stuck}};
  ScriptedSource in_vfork{{Outcome::running}, waits_at(1)};
  CHECK(through_camera(gone, gone).outcome == Outcome::gone);
  CHECK(through_camera(running, gone).outcome == Outcome::lost);
  CHECK(through_camera(running, stuck).outcome == Outcome::stuck);
  CHECK(through_camera(in_vfork, stuck).outcome == Outcome::taken);
}

TEST_CASE("whatever its sources say the camera ends with an outcome that a sampler understands",
          "[capture]") {
  std::mt19937 random(3);
  const std::array<Answer, 5> looks = {
      {{Outcome::running}, {Outcome::woke}, {Outcome::gone}, waits_at(1), {Outcome::running}}};
  const std::array<Answer, 6> stops = {
      {{Outcome::waiting}, {Outcome::stuck}, {Outcome::refused}, {Outcome::gone}, waits_at(2), runs_at(3)}};
  for (int round = 0; round < 300; ++round) {
    const auto any = [&](const auto& answers) { return answers.at(random() % answers.size()); };
    ScriptedSource of_waiting{any(looks), any(looks), any(looks)};
    ScriptedSource of_running{any(stops), any(stops), any(stops)};
    const Outcome outcome = through_camera(of_waiting, of_running).outcome;
    REQUIRE((outcome != Outcome::running && outcome != Outcome::woke && outcome != Outcome::waiting));
  }
}

TEST_CASE("a snapshot is taken again until one is enough or there were too many", "[capture]") {
  const auto wants_third = [](const Snapshot& snapshot, bool) {
    return snapshot.registers.pc() == 3 ? SnapshotVerdict::enough : SnapshotVerdict::retake;
  };
  const auto retake = [&](ScriptedSource source) {
    SnapshotRequest request{.outcome = Outcome::taken};
    const bool is_enough = retake_until_enough(source, request, wants_third);
    return std::tuple(is_enough, request.outcome, static_cast<int>(source.asked.size()));
  };
  CHECK(retake({runs_at(2), runs_at(3)}) == std::tuple(true, Outcome::taken, 2));
  CHECK(retake({runs_at(2), {Outcome::gone}}) == std::tuple(false, Outcome::gone, 2));
  CHECK(retake({runs_at(2)}) == std::tuple(false, Outcome::taken, kMostSnapshots - 1));
}

TEST_CASE("a stop for registers counts only where the thread still waits", "[capture]") {
  const auto [stop, pc] =
      GENERATE(table<Answer, Address>({{waits_at(2), 2}, {runs_at(2), 1}, {{Outcome::waiting}, 1}}));
  ScriptedSource source{stop};
  SnapshotRequest request{.outcome = Outcome::taken, .snapshot = waits_at(1).snapshot};
  CHECK(retake_until_enough(source, request, [](const Snapshot&, bool may_ask) {
    return may_ask ? SnapshotVerdict::needs_registers : SnapshotVerdict::enough;
  }));
  CHECK(request.snapshot.registers.pc() == pc);
  CHECK(source.asked == std::vector{Want::all_registers});
}

TEST_CASE("a thread keeps its sample while it has not run and loses it when it cannot be read", "[capture]") {
  SharedReaders shared;
  EmptyProcess process(shared);
  SampledThread thread(process, 1);
  Unwinder unwinder;
  StackPool pool;
  ScriptedSource source{waits_at(1),        {Outcome::unchanged}, {Outcome::same_write},
                        {Outcome::refused}, {Outcome::stuck},     {Outcome::lost}};
  const auto next = [&] {
    SampledThread* const one = &thread;
    ThreadSampler(source, unwinder, pool).sample({&one, 1});
    return thread.last;
  };
  const RawSample first = next().value();
  CHECK(first.state == ThreadState::blocked);
  CHECK(next().value().stack == first.stack);
  CHECK_FALSE(thread.ran());
  CHECK(next().value().state == ThreadState::running);
  CHECK_FALSE(next().has_value());
  CHECK(next().value().stack->reason == "the thread did not stop in time");
  CHECK_FALSE(next().has_value());
  CHECK(thread.is_gone());
  CHECK(source.asked ==
        std::vector{Want::fresh, Want::changes, Want::changes, Want::changes, Want::fresh, Want::fresh});
}

TEST_CASE("a mark holds for as long as the return addresses do", "[capture]") {
  SparedCalls spared;
  spared.learn(in_call(SYS_futex, 0x77, 5, Snapshot::Care::none), kFrames);
  CHECK(spared.marks().empty());
  spared.learn(in_call(SYS_write, 0x77, 5, Snapshot::Care::disturbed), kFrames);
  spared.learn(in_call(SYS_write, 0x77, 6, Snapshot::Care::disturbed), kFrames);
  REQUIRE(spared.marks().size() == 1);
  CHECK(spared.most_disturbances() == 2);
  CHECK(spared.marks()[0].is_on(in_call(SYS_write, 0x77, 9, Snapshot::Care::none)));
  CHECK_FALSE(spared.marks()[0].is_on(in_call(SYS_write, 0x78, 5, Snapshot::Care::none)));
}

TEST_CASE("only the restart of a call that had made progress is a disturbance", "[capture]") {
  const long call = GENERATE(SYS_epoll_pwait, SYS_fallocate, SYS_connect);
  SparedCalls spared;
  CHECK_FALSE(spared.note_restart(in_call(call, 0x77, 5, Snapshot::Care::restarted)));
  spared.learn(in_call(call, 0x77, 5, Snapshot::Care::none), kFrames);
  CHECK_FALSE(spared.note_restart(in_call(call, 0x77, 6, Snapshot::Care::restarted)));
  CHECK(spared.note_restart(in_call(call, 0x77, 5, Snapshot::Care::restarted)));
}

TEST_CASE("the kernel's counts tell a thread inside its call from one that has left it", "[capture]") {
  SparedCalls spared;
  spared.note_counters({.running = 10us, .turns = 1});
  CHECK_FALSE(spared.barely_runs());
  spared.note_counters({.running = 100us, .turns = 10});
  CHECK(spared.barely_runs());
  spared.note_counters({.running = 4ms, .turns = 11});
  CHECK_FALSE(spared.barely_runs());
  CHECK_FALSE(spared.has_left_quietly(true));
  spared.note_counters({.user = 50ms, .kernel = 10ms});
  CHECK_FALSE(spared.has_left_quietly(true));
  spared.note_counters({.user = 100ms, .kernel = 10ms});
  CHECK(spared.has_left_quietly(true));
  CHECK_FALSE(spared.has_left_quietly(false));
}

}  // namespace stackshot::test
