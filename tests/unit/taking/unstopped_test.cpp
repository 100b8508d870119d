#include <sys/syscall.h>

#include <random>

#include "harness/catch.hpp"
#include "stackshot/capture/stack_copier.hpp"
#include "stackshot/capture/stop_risk.hpp"
#include "stackshot/sampler/unstopped.hpp"

namespace stackshot::test {

TEST_CASE("of two readings of script frames only what both have is kept", "[unstopped]") {
  std::mt19937 random(5);
  const std::array functions = {std::make_shared<const ScriptFunction>(ScriptFunction{.name = "f"}),
                                std::make_shared<const ScriptFunction>(ScriptFunction{.name = "g"})};
  const auto reading = [&] {
    std::vector<ScriptFrame> frames(1 + random() % 3);
    for (ScriptFrame& frame : frames) frame = {functions.at(random() % 2), random() % 2 == 0 ? 1U : 2U};
    return frames;
  };
  for (int round = 0; round < 500; ++round) {
    const std::array readings = {reading(), reading()};
    const auto agreed = agreed_frames(readings[0], readings[1]);
    REQUIRE((agreed == readings[0]) == (readings[0] == readings[1]));
    const std::size_t known = agreed.size() - (agreed.at(0).function->name == "[unknown frames]" ? 1 : 0);
    for (const auto& frames : readings) {
      REQUIRE((known < agreed.size() || known == frames.size()));
      for (std::size_t depth = 1; depth <= known; ++depth) {
        const ScriptFrame& kept = agreed[agreed.size() - depth];
        REQUIRE(kept.function == frames.at(frames.size() - depth).function);
        REQUIRE((kept.line == frames[frames.size() - depth].line || (kept.line == 0 && depth == known)));
      }
    }
  }
}

TEST_CASE("a thread is stopped only once it has shown that it computes", "[unstopped]") {
  using namespace std::chrono_literals;
  StopRisk risk;
  risk.note_times(0ms, 0ms);
  CHECK(risk.is_much_in_kernel());
  risk.note_times(1h, 1s);
  CHECK_FALSE(risk.is_much_in_kernel());
  CHECK_FALSE(risk.is_ever_in_kernel());
  risk.note_times(1h, 1030ms);
  CHECK(risk.is_much_in_kernel());
  risk.note_times(1h + 200ms, 1030ms);
  CHECK_FALSE(risk.is_much_in_kernel());
  CHECK(risk.is_ever_in_kernel());
}

TEST_CASE("a wait in a write counts against a stop until the thread has long done other things",
          "[unstopped]") {
  StopRisk risk;
  risk.note({.call = arch::Syscall{SYS_futex}, .waiting = true});
  CHECK_FALSE(risk.makes_delicate_call());
  risk.note({.call = arch::Syscall{SYS_write}, .waiting = true});
  for (int look = 0; look < 100; ++look)
    risk.note(look % 10 == 0 ? Snapshot{.call = arch::Syscall{SYS_write}} : Snapshot());
  CHECK(risk.makes_delicate_call());
  for (int look = 0; look < 100; ++look) risk.note({});
  CHECK_FALSE(risk.makes_delicate_call());
}

TEST_CASE("many sleeps count against a stop unless a harmless wait accounts for them", "[unstopped]") {
  StopRisk risk;
  risk.note_turns(2);
  CHECK_FALSE(risk.sleeps_unseen());
  risk.note_turns(60);
  CHECK(risk.sleeps_unseen());
  risk.note({.call = arch::Syscall{SYS_futex}, .waiting = true});
  CHECK_FALSE(risk.sleeps_unseen());
  for (int look = 0; look < 100; ++look) risk.note({});
  CHECK(risk.sleeps_unseen());
}

TEST_CASE("any stack is soon copied far enough and then without the inside of its huge frames",
          "[unstopped]") {
  constexpr Address kTop = Address{1} << 40;
  const MemoryLayout layout{.mappings = {{.range = {kTop - kMostStackBytes, kTop}}}};
  std::mt19937 random(11);
  StackBounds bounds(layout);
  const auto copy_from = [&](Address sp) {
    Snapshot snapshot{.registers = {1, sp}};
    const AddressRange range = bounds.range_from(sp);
    for (auto part = bounds.next_part(range, range.start); part.start < part.end;
         part = bounds.next_part(range, part.end))
      snapshot.stacks.push_back({part.start, std::string(part.end - part.start, 0)});
    return snapshot;
  };
  for (int round = 0; round < 60; ++round) {
    std::vector<arch::Registers> frames = {{1, kTop - 4096}};
    for (auto count = random() % 12; count > 0; --count)
      frames.insert(frames.begin(),
                    {1, frames[0].sp() - 8 * (1 + random() % (random() % 3 == 0 ? 500'000 : 100))});
    Snapshot snapshot;
    const auto is_lacking = [&](const arch::Registers& frame) {
      return snapshot.from(frame.sp() - 8).size() < 8;
    };
    for (int copies = 1;; ++copies) {
      REQUIRE(copies <= 8);
      snapshot = copy_from(frames[0].sp());
      const auto lacking = std::ranges::find_if(frames, is_lacking);
      if (lacking == frames.end()) break;
      REQUIRE(bounds.widen(snapshot, lacking->sp() - 8));
    }
    bounds.learn(frames, frames.back().sp());
    snapshot = copy_from(frames[0].sp());
    REQUIRE(std::ranges::none_of(frames, is_lacking));
    std::size_t bytes = 0;
    for (const MemoryCopy& part : snapshot.stacks) bytes += part.bytes.size();
    REQUIRE(bytes < 2U << 20);
  }
}

}  // namespace stackshot::test
