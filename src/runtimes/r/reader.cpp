#include "stackshot/runtimes/r/reader.hpp"

#include <algorithm>

#include "stackshot/arch/code.hpp"
#include "stackshot/knowledge/scripts.hpp"
#include "stackshot/runtimes/r/frames.hpp"
#include "stackshot/runtimes/script_arguments.hpp"

namespace stackshot::r {
namespace {

/// Reads R's objects by what the last pass needed. R has one thread.
struct Pass {
  explicit Pass(const ProcessView& process) : memory(process) {}

  BulkReader memory;
  Footprint footprint;
  Heap heap{memory};
};

/// Each call of a function has an environment of its own, which also tells the caller's calls apart. While a
/// function evaluates an argument, the instruction is that argument's.
ScriptProgress progress_of(const std::vector<Evaluation>& all, std::size_t index) {
  const Evaluation& evaluation = all[index];
  if (evaluation.promise_code != 0) return {evaluation.environment};
  const bool has_called = index + 1 < all.size() && all[index + 1].is_function() &&
                          all[index + 1].callers_environment == evaluation.environment;
  return {evaluation.environment, evaluation.instruction,
          has_called ? all[index + 1].environment : evaluation.operand};
}

class Reader : public Runtime {
 public:
  Reader(AddressSpace& space, Interpreter interpreter)
      : r_(std::move(interpreter)),
        remarks_(&space.remarks()),
        paused_(space.process()),
        later_(space.process()),
        scripts_(space.process(), *r_.module),
        naming_(*remarks_, *r_.module, functions_, scripts_),
        contexts_(r_, paused_.memory, paused_.heap, naming_) {}

  bool needs_copy(const Snapshot& /*snapshot*/) const override { return true; }

  void copy(pid_t /*tid*/, Snapshot& snapshot) override {
    if (!may_be_inside(snapshot, r_.loaded)) return;
    paused_.memory.start(paused_.footprint, &snapshot);
    const std::vector<Evaluation> evaluations = contexts_.evaluations(snapshot);
    leave_records(snapshot, records_key(r_.context), evaluations);
    leave_records(snapshot, records_key(r_.protect_stack), contexts_.protected_objects());
    if (r_.with_arguments) leave_arguments(snapshot, records_key(r_.context), arguments_in(evaluations));
  }

  void read(pid_t /*tid*/, const Snapshot& snapshot, Walk& walk, Findings& findings) override {
    paused_.footprint.settle();
    const auto evaluations = records_left<Evaluation>(snapshot, records_key(r_.context));
    const auto levels = levels_of(evaluations, snapshot, walk);
    if (std::ranges::none_of(levels, &Level::has_value)) return;
    later_.memory.start(later_.footprint);
    const std::vector<Frame> found =
        frames_of(evaluations, records_left<Address>(snapshot, records_key(r_.protect_stack)),
                  {later_.heap, naming_, scripts_, code_, functions_, *remarks_});
    later_.footprint.settle();

    std::vector<ScriptFrame> frames;
    std::vector<ScriptProgress> progress;
    std::vector<Level> frame_of_call(evaluations.size());
    if (const Level level = collector_level(walk, levels.back().value_or(0)))
      frames.push_back({functions_.get(kGarbageCollector), 0, *level});
    for (auto frame = found.rbegin(); frame != found.rend(); ++frame) {
      if (!levels[frame->evaluation]) continue;
      if (frame->is_call) frame_of_call[frame->evaluation] = frames.size();
      frames.emplace_back(frame->script).native_level = *levels[frame->evaluation];
      progress.resize(frames.size());
      if (frame->is_call || frame->evaluation == 0)
        progress.back() = progress_of(evaluations, frame->evaluation);
    }
    std::vector<Argument> arguments = arguments_left(snapshot, records_key(r_.context));
    std::erase_if(arguments, [&](const Argument& argument) { return !frame_of_call[argument.level]; });
    for (Argument& argument : arguments) argument.level = *frame_of_call[argument.level];
    keep_script_arguments(frames, std::move(arguments), findings, *remarks_);
    add_script_frames(walk.stack, std::move(frames), functions_, r_.module, [](std::size_t) { return true; });
    if (snapshot.was_still() && progress.size() == walk.stack.scripts.size())
      walk.script_progress = std::move(progress);
    naming_.forget_if_large();
  }

 private:
  using Level = std::optional<std::uint32_t>;

  /// Those of the user's functions, and of the library functions that the user's code calls. Each level is an
  /// index of an evaluation.
  std::vector<Argument> arguments_in(const std::vector<Evaluation>& evaluations) {
    std::vector<Argument> all;
    const auto is_library = [&](std::size_t at) {
      return evaluations[at].kind == Evaluation::Kind::library_function;
    };
    const std::size_t outermost =
        evaluations.size() - std::min(evaluations.size() - 1, kMostFramesWithArguments);
    for (std::size_t at = evaluations.size(); at-- > outermost && all.size() < kMostScriptArguments;) {
      if (!evaluations[at].is_function() || (is_library(at) && is_library(at - 1))) continue;
      for (Argument& argument : arguments_of(paused_.heap, evaluations[at]))
        all.emplace_back(std::move(argument)).level = static_cast<std::uint32_t>(at);
    }
    return all;
  }

  /// For each evaluation, the native frame that runs it.
  std::vector<Level> levels_of(const std::vector<Evaluation>& evaluations, const Snapshot& snapshot,
                               const Walk& walk) const {
    std::vector<Level> levels(evaluations.size());
    Level inner;
    for (std::size_t at = evaluations.size(); at-- > 0;) {
      const Address anchor = evaluations[at].anchor;
      levels[at] = anchor != 0 ? level_holding(walk, snapshot, anchor, inner.value_or(0))
                               : main_loop_level(walk, inner);
      if (levels[at]) inner = levels[at];
    }
    return levels;
  }

  Level main_loop_level(const Walk& walk, Level inner) const {
    const std::vector<RawFrame>& frames = walk.stack.frames;
    const auto loop = std::ranges::find_if(frames, [&](const RawFrame& frame) {
      return frame.module == r_.module.get() && r_.main_loop.contains(frame.address);
    });
    // A stack that is cut may still be the main thread's, as frames beyond the cut show.
    if (loop == frames.end() && inner != frames.size()) return std::nullopt;
    return static_cast<std::uint32_t>(loop - frames.begin());
  }

  /// The frame that a call of the collector has made, inside the innermost evaluation's.
  Level collector_level(const Walk& walk, std::uint32_t innermost) const {
    const std::vector<RawFrame>& frames = walk.stack.frames;
    for (std::uint32_t level = 1; r_.collector != 0 && level <= innermost && level < frames.size(); ++level) {
      const RawFrame& caller = frames[level];
      if (caller.module != r_.module.get() || !caller.is_call) continue;
      const Address end = caller.address + 1;
      const auto call = arch::call_ending_at(
          slice(r_.module->elf->loaded_from(end - arch::kDirectCallSize), 0, arch::kDirectCallSize), end);
      if (call && call->target == r_.collector) return level - 1;
    }
    return std::nullopt;
  }

  Interpreter r_;
  Remarks* remarks_;
  Pass paused_;
  Pass later_;
  ScriptFunctions functions_{Language::r};
  Scripts scripts_;
  CodeCache code_;
  Naming naming_;
  ContextReader contexts_;
};

}  // namespace

std::unique_ptr<Runtime> make_reader(AddressSpace& space, Interpreter interpreter) {
  return std::make_unique<Reader>(space, std::move(interpreter));
}

}  // namespace stackshot::r
