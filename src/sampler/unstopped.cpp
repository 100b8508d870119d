#include "stackshot/sampler/unstopped.hpp"

#include <algorithm>

#include "stackshot/capture/perf/perf_event.hpp"
#include "stackshot/knowledge/scripts.hpp"
#include "stackshot/modules/code_map.hpp"

namespace stackshot {
namespace {

using Care = Snapshot::Care;

std::shared_ptr<const ScriptFunction> unknown_frames(Language language) {
  static const auto of_python =
      std::make_shared<const ScriptFunction>(ScriptFunction{Language::python, std::string(kUnknownFrames)});
  static const auto of_r =
      std::make_shared<const ScriptFunction>(ScriptFunction{Language::r, std::string(kUnknownFrames)});
  return language == Language::r ? of_r : of_python;
}

void doubt(RawStack& stack, std::string reason) {
  if (stack.end == StackEnd::cut) return;
  stack.end = StackEnd::inferred;
  stack.reason = std::move(reason);
}

/// A JIT may replace code in place, which leaves no trace between two readings.
bool passes_jit_code(const Walk& walk) {
  return std::ranges::any_of(walk.regions,
                             [](const auto& region) { return region->placed.module->path == kJitPath; });
}

/// The frames were read before and after the stack's moment, so those that are in both lasted over it.
void keep_lasting_scripts(Runtimes& runtimes, pid_t tid, Snapshot snapshot, Walk earlier, RawStack& stack) {
  snapshot.runtime_memory = std::move(snapshot.earlier_runtime_memory);
  runtimes.read(tid, snapshot, earlier);
  stack.scripts = agreed_frames(std::move(stack.scripts), earlier.stack.scripts);
  doubt(stack, "not stopped, so its script frames are those that two readings agree on");
}

}  // namespace

bool map_untouched_pages(const ProcessView& process, const Snapshot& glimpsed, Address wanted) {
  const Address sp = glimpsed.registers.sp();
  std::string stack(PerfEvent::kStackBytes, '\0');
  return wanted >= sp && wanted - sp + sizeof(Address) <= process.read_some(sp, stack);
}

Findings read_unstopped(Runtimes& runtimes, pid_t tid, const Snapshot& snapshot, Walk& walk) {
  RawStack& stack = walk.stack;
  std::optional<Walk> earlier = snapshot.runtime_memory.empty() ? std::nullopt : std::optional(walk);
  Findings findings = runtimes.read(tid, snapshot, walk);
  if (earlier && !stack.scripts.empty())
    keep_lasting_scripts(runtimes, tid, snapshot, std::move(*earlier), stack);

  if (snapshot.care == Care::searched && stack.frames.empty()) {
    stack.reason = "not stopped, and in the kernel at a call that its stack does not show";
  } else if (snapshot.care == Care::searched) {
    doubt(stack, "not stopped, so its call in the kernel was found from its stack");
  } else if (snapshot.care == Care::glimpsed && stack.end == StackEnd::cut && walk.lacked_memory) {
    stack.reason = "not stopped, and a frame lies outside the kernel's copy of at most 64 KiB";
  } else if (snapshot.care == Care::glimpsed && passes_jit_code(walk)) {
    doubt(stack, "not stopped, and its JIT may have replaced the code meanwhile");
  }
  // Only a tick gives registers and a stack that are of one moment.
  return snapshot.care == Care::glimpsed ? std::move(findings) : Findings();
}

std::vector<ScriptFrame> agreed_frames(std::vector<ScriptFrame> one, const std::vector<ScriptFrame>& other) {
  auto [mine, theirs] = std::mismatch(one.rbegin(), one.rend(), other.rbegin(), other.rend());
  if (one.empty() || (mine == one.rend() && theirs == other.rend())) return one;
  if (mine != one.rend() && theirs != other.rend() && mine->function == theirs->function) {
    (mine++)->line = 0;
    if (++theirs == other.rend() && mine == one.rend()) return one;
  }
  const ScriptFrame unknown{unknown_frames(one.front().function->language), 0, one.front().native_level};
  one.insert(one.erase(one.begin(), mine.base()), unknown);
  return one;
}

}  // namespace stackshot
