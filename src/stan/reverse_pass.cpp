#include "stackshot/stan/reverse_pass.hpp"

#include <algorithm>
#include <set>

#include "stackshot/debuginfo/demangle.hpp"
#include "stackshot/knowledge/stan.hpp"
#include "stackshot/stan/tape.hpp"
#include "stackshot/stan/tape_map.hpp"
#include "stackshot/support/interner.hpp"

namespace stackshot {
namespace {

/// Each reverse sample is compared with each mark of its tape, and more marks would add nothing.
constexpr std::size_t kMostMarks = 3000;

/// A process, and whether the tape is nested in the model's own, as a solver's or a slice's is.
using TapeKey = std::pair<Id, bool>;

class Placer {
 public:
  Placer(Recording& recording, const OperatorUses& uses) : recording_(recording), uses_(uses) {}

  void add_marks(const Observation& observation, const TapeDetail& detail) {
    const std::vector<Id> frames = recording_.stacks[observation.stack].frames;
    const Id process = recording_.threads[observation.thread].process;
    const std::size_t first = find_level(frames, 0, [&](Id frame) { return is_model(frame); });
    // Where the reverse pass is the innermost, the tape's end says nothing of any line.
    const auto is_gradient = [&](Id frame) { return facts_of(frame).gradient != StanGradient::none; };
    if (first == frames.size()) return;
    const bool is_nested = detail.outer_end || is_in_slice(frames, first);
    std::size_t outer = first;
    if (find_level(frames, 0, is_gradient) > first && !is_in_step(frames, first, detail)) {
      outer =
          is_nested ? find_level(frames, first, [&](Id frame) { return !is_model(frame); }) : frames.size();
      add_mark({process, is_nested}, *detail.end, detail, std::span(frames).first(outer));
    }
    if (detail.outer_end) {
      const bool is_nested_twice =
          is_in_slice(frames, find_level(frames, outer, [&](Id frame) { return is_model(frame); }));
      add_mark({process, is_nested_twice}, *detail.outer_end, detail, std::span(frames).subspan(outer));
    }
  }

  void finish_marks() {
    for (auto& [key, marks] : marks_) {
      const std::size_t step = marks.size() / kMostMarks + 1;
      std::vector<TapeMark> kept;
      for (std::size_t index = 0; index < marks.size(); index += step)
        kept.push_back(std::move(marks[index]));
      maps_.try_emplace(key, classes_, std::move(kept));
    }
  }

  void place(Sample& sample, const TapeDetail& detail) {
    Stack stack = recording_.stacks[sample.stack];
    for (const TapeStep& step : detail.steps) {
      const std::size_t level = level_of(stack.frames, step);
      const auto is_model_frame = [&](Id frame) { return is_model(frame); };
      const bool is_nested = find_level(stack.frames, level, is_model_frame) < stack.frames.size() ||
                             is_in_slice(stack.frames, level);
      if (level == stack.frames.size()) continue;
      const TapeKey key(recording_.threads[sample.thread].process, is_nested);
      const TapeMap& map = maps_.try_emplace(key, classes_, std::vector<TapeMark>()).first->second;
      const EntryShape entry = shape_of(step.entry, detail);
      const TapeVerdict verdict =
          map.line_of(gap_of(step.point, detail), entry,
                      step.next ? std::optional(shape_of(*step.next, detail).type) : std::nullopt);
      const std::vector<Id> line = verdict.line ? lines_[*verdict.line] : std::vector<Id>();
      if (!verdict.line) stack.candidates = candidates_of(verdict, entry);
      stack.frames.insert(stack.frames.begin() + static_cast<std::ptrdiff_t>(level), line.begin(),
                          line.end());
      if (sample.arguments && !line.empty())
        sample.arguments = shifted(*sample.arguments, level, line.size());
    }
    if (stack != recording_.stacks[sample.stack])
      sample.stack = stacks_.intern(recording_.stacks, stack, [&] { return stack; });
  }

 private:
  struct Facts {
    std::string makes;  // The operator whose entries the function may be making, or empty.
    StanGradient gradient = StanGradient::none;
  };

  template <typename Test>
  static std::size_t find_level(const std::vector<Id>& frames, std::size_t start, Test test) {
    while (start < frames.size() && !test(frames[start])) ++start;
    return start;
  }

  bool is_model(Id frame) const {
    return recording_.functions[recording_.frames[frame].function].language == Language::stan;
  }

  const Facts& facts_of(Id frame) {
    const Id function = recording_.frames[frame].function;
    const auto [found, is_new] = facts_.try_emplace(function);
    if (!is_new) return found->second;
    const std::string& name = recording_.functions[function].name;
    found->second.gradient = stan_gradient(name);
    if (may_add_to_stan_tape(name)) found->second.makes = stan_operator_for(stan_name(name));
    return found->second;
  }

  bool is_in_slice(const std::vector<Id>& frames, std::size_t level) {
    const auto is_slice = [&](Id frame) { return facts_of(frame).gradient == StanGradient::slice; };
    return find_level(frames, level, is_slice) < frames.size();
  }

  std::size_t level_of(const std::vector<Id>& frames, const TapeStep& step) const {
    return find_level(frames, 0, [&](Id frame) { return recording_.frames[frame].address == step.loop; });
  }

  bool is_in_step(const std::vector<Id>& frames, std::size_t level, const TapeDetail& detail) const {
    return !detail.steps.empty() && level_of(frames, detail.steps[0]) < level;
  }

  EntryShape shape_of(const TapeEntry& entry, const TapeDetail& detail) {
    const auto [known, is_new] = types_.try_emplace({detail.classes.get(), entry.vtable});
    if (is_new) {
      const auto named = detail.classes->find(entry.vtable);
      const std::string mangled = named == detail.classes->end() ? "" : named->second;
      known->second = class_ids_.intern(classes_, mangled, [&] {
        constexpr std::string_view kLead = "typeinfo name for ";
        const std::string name = demangle("_ZTS" + mangled).value_or(std::string(kLead)).substr(kLead.size());
        const std::string maker = stan_operator(name);
        return EntryClass{is_shared_stan_operator(maker) ? "" : maker,
                          std::string(stan_distribution_call(name))};
      });
    }
    return {known->second, entry.stride};
  }

  TapeGap gap_of(const TapePoint& point, const TapeDetail& detail) {
    TapeGap gap{.position = point.position};
    for (const TapeEntry& entry : point.before) gap.before.push_back(shape_of(entry, detail));
    return gap;
  }

  /// Of the frames, the model's are the line, and those inside them the operators.
  void add_mark(TapeKey key, const TapePoint& point, const TapeDetail& detail, std::span<const Id> frames) {
    TapeMark mark;
    std::vector<Id> line;
    for (const Id id : frames) {
      if (is_model(id)) {
        const Frame& forward = recording_.frames[id];
        const Frame frame{.function = forward.function,
                          .file = forward.file,
                          .line = forward.line,
                          .role = FrameRole::reverse};
        line.push_back(frames_.intern(recording_.frames, frame, [&] { return frame; }));
      } else if (line.empty() && !facts_of(id).makes.empty()) {
        mark.operators.insert(facts_of(id).makes);
      }
    }
    if (line.empty() || mark.operators.empty()) return;
    mark.gap = gap_of(point, detail);
    mark.line = line_ids_.intern(lines_, line, [&] { return line; });
    marks_[key].push_back(std::move(mark));
  }

  std::vector<Id> candidates_of(const TapeVerdict& verdict, EntryShape entry) {
    std::set<Id> frames;
    for (const Id line : verdict.candidates) frames.insert(lines_[line][0]);
    for (auto [use, end] = uses_.equal_range(classes_[entry.type].maker); verdict.is_unseen && use != end;
         ++use)
      frames.insert(frames_.intern(recording_.frames, use->second, [frame = use->second] { return frame; }));
    return {frames.begin(), frames.end()};
  }

  Id shifted(Id arguments, std::size_t level, std::size_t count) {
    std::vector<Argument> moved = recording_.arguments[arguments];
    for (Argument& argument : moved) argument.level += argument.level >= level ? static_cast<Id>(count) : 0;
    return arguments_.intern(recording_.arguments, moved, [&] { return moved; });
  }

  Recording& recording_;
  const OperatorUses& uses_;
  std::map<Id, Facts> facts_;  // By function.
  std::vector<EntryClass> classes_;
  std::map<std::pair<const void*, Address>, Id> types_;  // By table of names and vtable.
  std::vector<std::vector<Id>> lines_;  // A model line's frame, then those of the lines that called it.
  std::map<TapeKey, std::vector<TapeMark>> marks_;
  std::map<TapeKey, TapeMap> maps_;
  Interner<std::string> class_ids_;
  Interner<std::vector<Id>> line_ids_;
  Interner<Frame> frames_;
  Interner<Stack> stacks_;
  Interner<std::vector<Argument>> arguments_;
};

}  // namespace

void place_reverse_pass(Recording& recording, std::span<const Observation> observations,
                        const OperatorUses& uses) {
  Placer placer(recording, uses);
  for (const Observation& observation : observations) {
    if (const auto* detail = observation.findings->detail<TapeDetail>())
      placer.add_marks(observation, *detail);
  }
  placer.finish_marks();
  for (const Observation& observation : observations) {
    const auto* detail = observation.findings->detail<TapeDetail>();
    if (detail != nullptr && observation.sample)
      placer.place(recording.samples[*observation.sample], *detail);
  }
}

}  // namespace stackshot
