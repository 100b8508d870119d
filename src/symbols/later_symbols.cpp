#include "stackshot/symbols/later_symbols.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "stackshot/debuginfo/sources.hpp"
#include "stackshot/recording/machine_frames.hpp"
#include "stackshot/symbols/module_symbols.hpp"
#include "stackshot/symbols/symbolizer.hpp"

namespace stackshot {
namespace {

using Modules = std::vector<std::shared_ptr<const LoadedModule>>;

/// With the module's own file, or else its debug file, where either has its build ID.
std::shared_ptr<const LoadedModule> open_again(const Module& saved, const ReadingDoor& door,
                                               SymbolOptions& options, std::vector<std::string>& problems) {
  auto module = std::make_shared<LoadedModule>();
  module->path = saved.path;
  module->door = door;
  if (!saved.path.starts_with('/')) return module;
  if (saved.build_id.empty()) {
    if (!saved.has_lines) {
      problems.push_back(
          fmt::format("{} has no build ID, so no file can prove to be the one that ran. Link it "
                      "with -Wl,--build-id.",
                      saved.path));
    }
    return module;
  }
  std::string fault;
  for (FoundElf& own : open_elf_files(door, saved.path)) {
    fault = own.file ? "was rebuilt" : own.fault;
    if (own.file && own.file->build_id() == saved.build_id) module->elf = std::move(own.file);
  }
  if (module->elf) return module;
  DebugFiles found = find_by_build_id(*module, saved.build_id, options);
  module->elf = std::move(found.separate);
  if (module->elf) {
    // The files that it names count from there.
    options.debug_folders.push_back(std::filesystem::path(found.path).parent_path());
  } else {
    const std::string& why = found.problem.empty() ? found.server_failure : found.problem;
    problems.push_back(fmt::format(
        "{} {}, and no file with its build ID {} is at hand{}{}. --debug-dir says where one is.", saved.path,
        fault.empty() ? "is missing" : fault, saved.build_id, why.empty() ? "" : ": ", why));
  }
  return module;
}

/// The saved samples, with each machine frame named afresh and no other frame.
Recording name_afresh(const Recording& saved, const Modules& modules, SymbolOptions options) {
  options.source = options.arguments = false;
  Symbolizer symbolizer(std::move(options));
  RecordingBuilder builder;
  std::vector<Id> ids;
  for (const Stack& stack : saved.stacks) {
    RawStack raw;
    for (const MachineFrame& levels : machine_frames(saved, stack)) {
      const Frame& frame = saved.frames[stack.frames[levels.end - 1]];
      const auto& module = modules[saved.functions[frame.function].module];
      raw.frames.push_back({module.get(), frame.address, frame.is_call, frame.role});
      if (std::ranges::find(raw.modules, module) == raw.modules.end()) raw.modules.push_back(module);
    }
    ids.push_back(symbolizer.add(raw, builder));
  }
  Recording& fresh = builder.recording();
  fresh.windows = saved.windows;
  fresh.processes = saved.processes;
  fresh.threads = saved.threads;
  for (const Sample& sample : saved.samples)
    fresh.samples.push_back({.thread = sample.thread, .stack = ids[sample.stack]});
  return symbolizer.finish(std::move(builder), {}, {});
}

/// How much is known of a machine frame: model lines, lines, definitions, names.
std::array<std::size_t, 4> knowledge_of(const Recording& recording, const Stack& stack, MachineFrame levels) {
  std::array<std::size_t, 4> counts{};
  for (std::size_t level = levels.start; level < levels.end; ++level) {
    const Frame& frame = recording.frames[stack.frames[level]];
    const Function& function = recording.functions[frame.function];
    counts[0] |= function.language == Language::stan ? 1U : 0U;
    counts[1] += frame.file ? 1U : 0U;
    counts[2] += function.file ? 1U : 0U;
    counts[3] += function.name.empty() ? 0U : 1U;
  }
  return counts;
}

/// Makes new tables of code, with each machine frame from the recording that knows more of it.
class Combiner {
 public:
  Combiner(const Recording& saved, const Recording& fresh, const SymbolOptions& options)
      : saved_(saved), fresh_(fresh), options_(options) {
    for (const Module& module : saved.modules) modules_.push_back(builder_.add(module));
  }

  const std::set<Id>& improved() const { return improved_; }
  /// The new id of each saved module.
  const std::vector<Id>& modules() const { return modules_; }

  Recording run() {
    Recording result = saved_;
    result.arguments.clear();
    Interner<std::vector<Argument>> lists;
    std::map<Id, Combined> stacks;
    for (std::size_t at = 0; at < result.samples.size(); ++at) {
      Sample& sample = result.samples[at];
      const auto [known, is_new] = stacks.try_emplace(sample.stack);
      if (is_new)
        known->second = combine(saved_.stacks[sample.stack], fresh_.stacks[fresh_.samples[at].stack]);
      sample.stack = known->second.id;
      if (!sample.arguments) continue;
      std::vector<Argument> moved = saved_.arguments[*sample.arguments];
      for (Argument& argument : moved) argument.level = known->second.levels.at(argument.level);
      sample.arguments = lists.intern(result.arguments, moved, [&] { return moved; });
    }
    Recording& code = builder_.recording();
    result.modules = std::move(code.modules);
    result.files = std::move(code.files);
    result.functions = std::move(code.functions);
    result.frames = std::move(code.frames);
    result.stacks = std::move(code.stacks);
    return result;
  }

 private:
  struct Combined {
    Id id = 0;
    std::vector<std::uint32_t> levels;  // The new level of each saved one.
  };

  Combined combine(const Stack& old, const Stack& named) {
    const std::vector<MachineFrame> before = machine_frames(saved_, old),
                                    after = machine_frames(fresh_, named);
    Stack stack = old;
    stack.frames.clear();
    for (Id& frame : stack.candidates) frame = take(saved_, frame, module_of(frame));
    std::vector<std::uint32_t> levels;
    const auto keep_up_to = [&](std::size_t end) {
      while (levels.size() < end) {
        const Id frame = old.frames[levels.size()];
        levels.push_back(static_cast<std::uint32_t>(stack.frames.size()));
        stack.frames.push_back(take(saved_, frame, module_of(frame)));
      }
    };
    for (std::size_t at = 0; at < before.size() && before.size() == after.size(); ++at) {
      if (knowledge_of(fresh_, named, after[at]) <= knowledge_of(saved_, old, before[at])) continue;
      keep_up_to(before[at].start);
      const Id module = module_of(old.frames[before[at].start]);
      improved_.insert(module);
      const std::size_t first = stack.frames.size();
      for (std::size_t level = after[at].start; level < after[at].end; ++level)
        stack.frames.push_back(take(fresh_, named.frames[level], module));
      // What is new lies inside what was known.
      for (std::size_t depth = before[at].end - before[at].start; depth > 0; --depth)
        levels.push_back(
            static_cast<std::uint32_t>(stack.frames.size() - std::min(depth, stack.frames.size() - first)));
    }
    keep_up_to(old.frames.size());
    return {builder_.add(stack), std::move(levels)};
  }

  Id module_of(Id saved_frame) const {
    return modules_[saved_.functions[saved_.frames[saved_frame].function].module];
  }

  Id take(const Recording& from, Id id, Id module) {
    const auto [known, is_new] = frames_.try_emplace({&from, id, module});
    if (!is_new) return known->second;
    Frame frame = from.frames[id];
    Function function = from.functions[frame.function];
    for (std::optional<Id>* file : {&frame.file, &function.file}) {
      if (*file) *file = take_file(from, **file);
    }
    function.module = module;
    frame.function = builder_.add(function);
    if (&from == &fresh_ && frame.file) builder_.recording().modules[module].has_lines = true;
    return known->second = builder_.add(frame);
  }

  Id take_file(const Recording& from, Id id) {
    const auto [known, is_new] = files_.try_emplace({&from, id});
    if (!is_new) return known->second;
    SourceFile file = from.files[id];
    if (&from == &saved_ && !file.checksum) file.path = map_source_path(file.path, options_);
    return known->second = builder_.add(file);
  }

  const Recording& saved_;
  const Recording& fresh_;
  const SymbolOptions& options_;
  RecordingBuilder builder_;
  std::vector<Id> modules_;
  std::map<std::tuple<const Recording*, Id, Id>, Id> frames_;
  std::map<std::pair<const Recording*, Id>, Id> files_;
  std::set<Id> improved_;
};

/// What was said of a module's debug information gives way to what is true of it now.
void renew_notes(LaterSymbols& result, const Recording& fresh) {
  const auto is_on_symbols = [&](const std::string& note, bool needs_lines) {
    return std::ranges::any_of(fresh.modules, [&](const Module& module) {
      return (module.has_lines || !needs_lines) && is_note_on_symbols(note, module.path);
    });
  };
  std::vector<std::string>& notes = result.recording.notes;
  std::erase_if(
      notes, [&](const std::string& note) { return !result.improved.empty() && is_on_symbols(note, true); });
  for (const std::string& note : fresh.notes) {
    if (is_on_symbols(note, false)) result.problems.push_back(note);
    if (!result.improved.empty()) notes.push_back(note);
  }
}

std::size_t files_with_text(const Recording& recording) {
  return static_cast<std::size_t>(std::ranges::count_if(
      recording.files, [](const SourceFile& file) { return file.checksum.has_value(); }));
}

}  // namespace

LaterSymbols add_later_symbols(const Recording& saved, const SymbolOptions& options) {
  LaterSymbols result;
  SymbolOptions wider = options;
  const ReadingDoor door = ReadingDoor::of_users(saved.users);
  Modules modules;
  for (const Module& module : saved.modules)
    modules.push_back(open_again(module, door, wider, result.problems));
  const Recording fresh = name_afresh(saved, modules, wider);

  Combiner combiner(saved, fresh, options);
  result.recording = combiner.run();
  for (const Id module : combiner.improved())
    result.improved.emplace_back(result.recording.modules[module].name());
  renew_notes(result, fresh);

  std::map<Id, const LoadedModule*> by_id;
  std::set<std::string_view> bare;
  for (std::size_t at = 0; at < modules.size(); ++at) {
    by_id[combiner.modules()[at]] = modules[at].get();
    if (modules[at]->elf && !result.recording.modules[combiner.modules()[at]].has_lines)
      bare.insert(saved.modules[at].name());
  }
  if (!bare.empty())
    result.problems.push_back(fmt::format("No debug information was found for {}.", fmt::join(bare, ", ")));

  const std::size_t had_text = files_with_text(result.recording);
  std::vector<std::string>& notes = result.recording.notes;
  if (options.source) std::erase_if(notes, is_note_on_withheld_source);
  add_sources(result.recording, by_id, {}, options);
  if (options.source)
    std::ranges::copy_if(notes, std::back_inserter(result.problems), is_note_on_withheld_source);
  result.sources = files_with_text(result.recording) - had_text;

  // A file that has just been read may be one that the recording had already.
  RecordingBuilder pooled;
  pooled.merge(result.recording);
  result.recording = std::move(pooled).finish();
  return result;
}

}  // namespace stackshot
