#include <random>

#include "harness/catch.hpp"
#include "stackshot/arch/perf_registers.hpp"
#include "stackshot/capture/stack_copier.hpp"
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

#ifdef __x86_64__
TEST_CASE("a register that an old kernel leaves out of a tick is unknown", "[unstopped]") {
  const std::string all_ones(arch::kRegisterCount * sizeof(Address), '\xff');
  constexpr int kRdi = 5;
  for (const int number : {3, arch::kFramePointer, 12, 13, 14, 15}) {
    CHECK_FALSE(arch::registers_from_perf(all_ones, /*in_kernel=*/true).get(number));
    CHECK(arch::registers_from_perf(all_ones, /*in_kernel=*/false).get(number) == ~Address{0});
  }
  CHECK(arch::registers_from_perf(all_ones, /*in_kernel=*/true).get(kRdi) == ~Address{0});
}
#endif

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
