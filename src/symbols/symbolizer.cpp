#include "stackshot/symbols/symbolizer.hpp"

#include "stackshot/debuginfo/sources.hpp"
#include "stackshot/modules/debuginfod.hpp"
#include "stackshot/stan/stan.hpp"
#include "stackshot/symbols/code_reader.hpp"
#include "stackshot/symbols/module_symbols.hpp"
#include "stackshot/values/arguments.hpp"

namespace stackshot {

Symbolizer::Symbolizer(SymbolOptions options) : options_(std::move(options)) {
  if (options_.debuginfod) check_debuginfod();
}

Symbolizer::~Symbolizer() = default;

Id Symbolizer::add(const RawStack& stack, RecordingBuilder& builder) {
  for (const auto& module : stack.modules) open(module, builder);
  std::vector<const Named*> named(stack.frames.size());
  const RawFrame* caller = nullptr;
  for (std::size_t level = named.size(); level-- > 0;) {
    const RawFrame& raw = stack.frames[level];
    named[level] = &name(raw, builder);
    if (!named[level]->sharers.empty()) named[level] = &name_by_caller(raw, caller, builder);
    // The call sites in folded code are those of one of its functions.
    caller = raw.is_call && !named[level]->is_of_another && !named[level]->is_in_doubt ? &raw : nullptr;
  }

  Stack result{.end = stack.end, .reason = stack.reason};
  auto script = stack.scripts.begin();
  for (std::size_t level = 0; level < named.size(); ++level) {
    for (; script != stack.scripts.end() && script->native_level == level; ++script)
      result.frames.push_back(add_frame(*script, stack.frames[level].module, builder));
    result.frames.insert(result.frames.end(), named[level]->frames.begin(), named[level]->frames.end());
  }
  // An interpreter knows its frames beyond the point where the native stack was cut.
  for (; script != stack.scripts.end(); ++script)
    result.frames.push_back(add_frame(*script, stack.modules.back().get(), builder));

  const Id id = builder.add(result);
  const Recording& recording = builder.recording();
  for (const Named* one : named) {
    if (one->is_in_doubt)
      doubts_.add(id, recording.functions[recording.frames[one->frames.back()].function].name, one->sharers);
  }
  return id;
}

bool Symbolizer::is_own_change(const RawFrame& frame, const FrameChange& change) {
  CodeReader* code = modules_.at(frame.module).code.get();
  return code != nullptr && code->is_own_change(frame.address, change);
}

void Symbolizer::open(const std::shared_ptr<const LoadedModule>& module, RecordingBuilder& builder) {
  OpenModule& open = modules_[module.get()];
  if (open.id) return;
  open.module = module;
  if (module->path.starts_with('/')) builder.recording().users.merge(module->door.lesser_users());
  if (module->elf && !module->elf->is_intact()) {
    open.code.reset();
    open.symbols.reset();
    builder.add_note(module->path + " was overwritten in place, so its functions have no names.");
  } else if (module->elf && !open.symbols) {
    open.symbols = std::make_unique<ModuleSymbols>(*module, options_);
    open.code = std::make_unique<CodeReader>(*module->elf, *open.symbols);
  }
  open.id = builder.add(Module{.path = module->path,
                               .build_id = module->elf ? module->elf->build_id() : "",
                               .is_program = module->is_program,
                               .has_lines = open.symbols && open.symbols->has_lines()});
}

const Symbolizer::Named& Symbolizer::name(const RawFrame& raw, RecordingBuilder& builder) {
  Named& named = frames_[raw];
  if (!named.frames.empty()) return named;
  if (ModuleSymbols* symbols = modules_.at(raw.module).symbols.get()) {
    named = {add_frames(symbols->frames_at(raw.address), raw, builder),
             symbols->functions_sharing(raw.address)};
  } else {
    const std::string& function = raw.module->function;
    named = {
        add_frames({{.name = function, .nameless_start = function.empty() ? raw.address : 0}}, raw, builder)};
  }
  return named;
}

const Symbolizer::Named& Symbolizer::name_by_caller(const RawFrame& raw, const RawFrame* caller,
                                                    RecordingBuilder& builder) {
  const Named& plain = frames_.at(raw);
  const auto [known, is_new] =
      folded_frames_.try_emplace({raw, caller != nullptr ? *caller : RawFrame()}, plain);
  Named& named = known->second;
  if (!is_new) return named;
  ModuleSymbols* outer = caller != nullptr ? modules_.at(caller->module).symbols.get() : nullptr;
  const std::string_view called =
      outer != nullptr ? called_among(plain.sharers, outer->callee_at(caller->address)) : "";
  named.is_in_doubt = called.empty();
  if (named.is_in_doubt) return named;
  named.frames = add_frames(modules_.at(raw.module).symbols->frames_as(called, raw.address), raw, builder);
  named.is_of_another = named.frames != plain.frames;
  return named;
}

std::vector<Id> Symbolizer::add_frames(const std::vector<SourceFrame>& sources, const RawFrame& raw,
                                       RecordingBuilder& builder) {
  const OpenModule& open = modules_.at(raw.module);
  const auto locate = [&](auto& entry, const SourceLine& source) {
    if (!source.is_known()) return;
    entry.file = add_file(source.file, false, *raw.module, builder);
    entry.line = source.line;
  };

  std::vector<Id> frames;
  for (const SourceFrame& source : sources) {
    Function function{source.name, source.symbol, *open.id, source.nameless_start};
    locate(function, source.definition);
    Frame frame{.function = builder.add(function),
                .address = raw.address,
                .inlined = &source != &sources.back(),
                .is_call = raw.is_call,
                .role = raw.role};
    locate(frame, source.place);
    frames.push_back(builder.add(frame));
  }
  return frames;
}

Id Symbolizer::add_frame(const ScriptFrame& script, const LoadedModule* host, RecordingBuilder& builder) {
  Function function{
      .name = script.function->name, .module = *modules_.at(host).id, .language = script.function->language};
  if (!script.function->file.empty()) {
    function.file = add_file(script.function->file, true, *host, builder);
    function.line = script.function->line;
  }
  const bool has_line = function.file && script.line != 0;
  return builder.add(Frame{.function = builder.add(function),
                           .file = has_line ? function.file : std::nullopt,
                           .line = has_line ? script.line : 0});
}

Id Symbolizer::add_file(const std::string& path, bool is_plain, const LoadedModule& chooser,
                        RecordingBuilder& builder) {
  const auto [known, is_new] = files_.try_emplace({&chooser, path});
  if (!is_new) return known->second;
  known->second = builder.add(
      SourceFile{.path = map_source_path(is_plain ? path : chooser.door.without_dots(path), options_)});
  if (const auto [door, is_first] = file_doors_.try_emplace(known->second, chooser.door); !is_first)
    door->second = door->second.shared_with(chooser.door);
  builder.recording().users.merge(chooser.door.lesser_users());
  return known->second;
}

std::vector<RuntimeFinder> Symbolizer::runtime_finders() const {
  const auto of_scripts = [&](auto find) -> RuntimeFinder {
    return [find, with_arguments = options_.arguments](AddressSpace& space, const PlacedModule& module) {
      return find(space, module, with_arguments);
    };
  };
  std::vector<RuntimeFinder> finders = {of_scripts(find_python), of_scripts(find_r), find_locks,
                                        find_stan_tape};
  if (options_.arguments) finders.push_back(argument_finder(options_));
  return finders;
}

Recording Symbolizer::finish(RecordingBuilder builder, std::span<const Observation> observations,
                             Remarks remarks) {
  for (const std::string& note : remarks.notes) builder.add_note(note);
  std::map<Id, const LoadedModule*> modules;
  for (auto& [module, open] : modules_) {
    if (open.id) modules[*std::exchange(open.id, std::nullopt)] = module;
  }
  for (const auto& [id, module] : modules) {
    const auto& symbols = modules_.at(module).symbols;
    if (!symbols) continue;
    for (const std::string& note : symbols->notes()) builder.add_note(note);
    for (const auto& [path, text] : symbols->cython().quoted_sources())
      remarks.sources.try_emplace(path, text);
  }
  if (const std::string note = std::exchange(doubts_, {}).note(builder.recording()); !note.empty())
    builder.add_note(note);
  Recording recording = std::move(builder).finish();
  add_code_traits(recording, [&](Id id) {
    const auto module = modules.find(id);
    return module != modules.end() ? modules_.at(module->second).code.get() : nullptr;
  });
  add_stan_lines(recording, observations, modules, options_);
  add_sources(recording, modules, remarks, options_, std::exchange(file_doors_, {}));
  files_.clear();
  if (options_.arguments)
    add_arguments(recording, observations, [&](const RawFrame& raw) { return is_folded(raw); });
  frames_.clear();
  folded_frames_.clear();
  std::erase_if(modules_, [](const auto& entry) { return entry.second.module.use_count() == 1; });
  return recording;
}

bool Symbolizer::is_folded(const RawFrame& raw) const {
  const auto named = frames_.find(raw);
  return named != frames_.end() && !named->second.sharers.empty();
}

void Symbolizer::forget_units() {
  for (auto& [module, open] : modules_) {
    if (open.symbols) open.symbols->forget_units();
  }
}

}  // namespace stackshot
