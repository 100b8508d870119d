#include "stackshot/values/arguments.hpp"

#include <algorithm>

#include "stackshot/knowledge/ownership.hpp"
#include "stackshot/recording/machine_frames.hpp"
#include "stackshot/runtimes/script_arguments.hpp"
#include "stackshot/support/interner.hpp"

namespace stackshot {

void add_arguments(Recording& recording, std::span<const Observation> observations,
                   const std::function<bool(const RawFrame&)>& is_ambiguous) {
  const std::vector<bool> own = find_own_frames(recording, {});
  Interner<std::vector<Argument>> lists;
  // A thread that waits gives the same at every instant.
  std::map<std::pair<const Findings*, Id>, std::optional<Id>> known;
  const auto list_of = [&](const Findings& findings, const Stack& stack) -> std::optional<Id> {
    const std::vector<MachineFrame> machine = machine_frames(recording, stack);
    std::vector<Argument> all = script_arguments_in(findings, recording, stack);
    std::erase_if(all, [&](const Argument& argument) { return !own[stack.frames[argument.level]]; });
    for (const std::any& detail : findings.details) {
      const auto* module = std::any_cast<values::ModuleValues>(&detail);
      if (module == nullptr) continue;
      for (const values::ScopeValues& scope : **module) {
        if (scope.frame_level >= machine.size() || is_ambiguous(scope.frame)) continue;
        const MachineFrame& levels = machine[scope.frame_level];
        if (levels.end - levels.start != scope.depths) continue;
        const std::size_t level = levels.end - 1 - scope.depth;
        const Frame& frame = recording.frames[stack.frames[level]];
        if (!own[stack.frames[level]] || frame.address != scope.frame.address ||
            recording.functions[frame.function].language != Language::native) {
          continue;
        }
        for (Argument argument : scope.arguments) {
          // Cython puts this before the author's names, and adds parameters of its own.
          constexpr std::string_view kCythonVariable = "__pyx_v_";
          if (argument.name.starts_with(kCythonVariable)) argument.name.erase(0, kCythonVariable.size());
          argument.level = static_cast<Id>(level);
          if (!argument.name.starts_with("__pyx_")) all.push_back(std::move(argument));
        }
      }
    }
    if (all.empty()) return std::nullopt;
    std::ranges::stable_sort(all, {}, &Argument::level);
    return lists.intern(recording.arguments, all, [&] { return all; });
  };

  for (const Observation& observation : observations) {
    if (!observation.sample) continue;
    Sample& sample = recording.samples[*observation.sample];
    const auto [list, is_new] = known.try_emplace({observation.findings, sample.stack});
    if (is_new) list->second = list_of(*observation.findings, recording.stacks[sample.stack]);
    sample.arguments = list->second;
  }
  if (recording.arguments.empty() && !recording.samples.empty())
    recording.notes.emplace_back(
        "--args found no arguments. It needs functions of your own: in a script, or compiled with -g.");
}

}  // namespace stackshot
