#pragma once

#include <map>
#include <memory>
#include <span>

#include "stackshot/modules/symbol_options.hpp"
#include "stackshot/recording/builder.hpp"
#include "stackshot/symbols/observation.hpp"
#include "stackshot/unwind/raw_stack.hpp"

namespace stackshot {

class ModuleSymbols;

/// Turns raw stacks into a recording's. It keeps what it has read of each module for the next recording.
class Symbolizer {
 public:
  explicit Symbolizer(SymbolOptions options);
  Symbolizer(const Symbolizer&) = delete;
  ~Symbolizer();

  /// Adds a stack, and all that it refers to, to the recording that is being built.
  Id add(const RawStack& stack, RecordingBuilder& builder);

  /// Adds the source lines, and makes ready for another recording.
  Recording finish(RecordingBuilder builder, std::span<const Observation> observations,
                   const Remarks& remarks);

  const SymbolOptions& options() const { return options_; }
  /// The readers of runtimes whose findings finish() understands.
  std::vector<RuntimeFinder> runtime_finders() const;

  /// Keeps the files open, and frees the indexes that would grow from one recording to the next.
  void forget_units();

 private:
  struct OpenModule {
    std::shared_ptr<const LoadedModule> module;
    std::unique_ptr<ModuleSymbols> symbols;
    std::optional<Id> id;  // In the recording that is being built.
  };

  void open(const std::shared_ptr<const LoadedModule>& module, RecordingBuilder& builder);
  std::vector<Id> add_frames(const RawFrame& raw, RecordingBuilder& builder);
  Id add_frame(const ScriptFrame& script, const RawFrame& host, RecordingBuilder& builder);

  SymbolOptions options_;
  std::map<const LoadedModule*, OpenModule> modules_;
  std::map<RawFrame, std::vector<Id>> frames_;
};

}  // namespace stackshot
