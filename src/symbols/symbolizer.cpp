#include "stackshot/symbols/symbolizer.hpp"

#include <fmt/format.h>

#include "stackshot/modules/debuginfod.hpp"
#include "stackshot/runtimes/runtimes.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/symbols/module_symbols.hpp"
#include "stackshot/symbols/sources.hpp"
#include "stackshot/symbols/stan/stan.hpp"

namespace stackshot {

Symbolizer::Symbolizer(SymbolOptions options) : options_(std::move(options)) {
  if (options_.debuginfod) check_debuginfod();
}

Symbolizer::~Symbolizer() = default;

Id Symbolizer::add(const RawStack& stack, RecordingBuilder& builder) {
  for (const auto& module : stack.modules) open(module, builder);
  Stack result{.end = stack.end, .reason = stack.reason};
  auto script = stack.scripts.begin();
  for (const RawFrame& raw : stack.frames) {
    for (; script != stack.scripts.end() && script->native_level == &raw - stack.frames.data(); ++script)
      result.frames.push_back(add_frame(*script, raw, builder));
    std::vector<Id>& frames = frames_[raw];
    if (frames.empty()) frames = add_frames(raw, builder);
    result.frames.insert(result.frames.end(), frames.begin(), frames.end());
  }
  return builder.add(result);
}

void Symbolizer::open(const std::shared_ptr<const LoadedModule>& module, RecordingBuilder& builder) {
  OpenModule& open = modules_[module.get()];
  if (open.id) return;
  open.module = module;
  if (module->elf && !module->elf->is_intact()) {
    open.symbols.reset();
    builder.add_note(
        fmt::format("{} was overwritten in place, so its functions have no names.", module->path));
  } else if (module->elf && !open.symbols) {
    open.symbols = std::make_unique<ModuleSymbols>(*module, options_);
  }
  open.id = builder.add(Module{.path = module->path,
                               .build_id = module->elf ? module->elf->build_id() : "",
                               .is_program = module->is_program,
                               .has_lines = open.symbols && open.symbols->has_lines()});
}

std::vector<Id> Symbolizer::add_frames(const RawFrame& raw, RecordingBuilder& builder) {
  const OpenModule& open = modules_.at(raw.module);
  const std::vector<SourceFrame> sources =
      open.symbols
          ? open.symbols->frames_at(raw.address)
          : std::vector{SourceFrame{.name = raw.module->function,
                                    .nameless_start = raw.module->function.empty() ? raw.address : 0}};
  const auto locate = [&](auto& entry, const SourceLine& source) {
    if (!source.is_known()) return;
    entry.file = builder.add(SourceFile{.path = map_source_path(without_dots(source.file), options_)});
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

Id Symbolizer::add_frame(const ScriptFrame& script, const RawFrame& host, RecordingBuilder& builder) {
  Function function{.name = script.function->name,
                    .module = *modules_.at(host.module).id,
                    .language = script.function->language};
  if (!script.function->file.empty()) {
    function.file = builder.add(SourceFile{.path = map_source_path(script.function->file, options_)});
    function.line = script.function->line;
  }
  const bool has_line = function.file && script.line != 0;
  return builder.add(Frame{.function = builder.add(function),
                           .file = has_line ? function.file : std::nullopt,
                           .line = has_line ? script.line : 0});
}

std::vector<RuntimeFinder> Symbolizer::runtime_finders() const { return usual_runtime_finders(); }

Recording Symbolizer::finish(RecordingBuilder builder, std::span<const Observation> observations,
                             const Remarks& remarks) {
  for (const std::string& note : remarks.notes) builder.add_note(note);
  Recording recording = std::move(builder).finish();
  std::map<Id, const LoadedModule*> modules;
  for (auto& [module, open] : modules_) {
    if (open.id) modules[*std::exchange(open.id, std::nullopt)] = module;
  }
  add_stan_lines(recording, observations, modules, options_);
  add_sources(recording, modules, remarks, options_);
  frames_.clear();
  std::erase_if(modules_, [](const auto& entry) { return entry.second.module.use_count() == 1; });
  return recording;
}

void Symbolizer::forget_units() {
  for (auto& [module, open] : modules_) {
    if (open.symbols) open.symbols->forget_units();
  }
}

}  // namespace stackshot
