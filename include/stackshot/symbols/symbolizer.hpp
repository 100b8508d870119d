#pragma once

#include <map>
#include <memory>
#include <span>

#include "stackshot/modules/symbol_options.hpp"
#include "stackshot/recording/builder.hpp"
#include "stackshot/runtimes/observation.hpp"
#include "stackshot/symbols/folded_code.hpp"
#include "stackshot/unwind/raw_stack.hpp"

namespace stackshot {

class ModuleSymbols;
class CodeReader;
struct FrameChange;

/// Turns raw stacks into a recording's. It keeps what it has read of each module for the next recording.
class Symbolizer {
 public:
  explicit Symbolizer(SymbolOptions options);
  Symbolizer(const Symbolizer&) = delete;
  ~Symbolizer();

  /// Adds a stack, and all that it refers to, to the recording that is being built.
  Id add(const RawStack& stack, RecordingBuilder& builder);

  /// For a frame of a stack that has been added: whether none of its callees could have made this change.
  bool is_own_change(const RawFrame& frame, const FrameChange& change);

  /// Adds the source lines, and makes ready for another recording.
  Recording finish(RecordingBuilder builder, std::span<const Observation> observations, Remarks remarks);

  const SymbolOptions& options() const { return options_; }
  /// The readers of runtimes whose findings finish() understands.
  std::vector<RuntimeFinder> runtime_finders() const;

  /// Keeps the files open, and frees the indexes that would grow from one recording to the next.
  void forget_units();

 private:
  struct OpenModule {
    std::shared_ptr<const LoadedModule> module;
    std::unique_ptr<ModuleSymbols> symbols;
    std::unique_ptr<CodeReader> code;  // Set together with the symbols.
    std::optional<Id> id;              // In the recording that is being built.
  };

  struct Named {
    std::vector<Id> frames;
    std::span<const std::string_view> sharers;  // Where the code is that of several functions.
    bool is_of_another = false;                 // It is named as a function whose entries have no code.
    bool is_in_doubt = false;
  };

  void open(const std::shared_ptr<const LoadedModule>& module, RecordingBuilder& builder);
  const Named& name(const RawFrame& raw, RecordingBuilder& builder);
  /// For folded code. `caller` is null where its call sites cannot be asked.
  const Named& name_by_caller(const RawFrame& raw, const RawFrame* caller, RecordingBuilder& builder);
  std::vector<Id> add_frames(const std::vector<SourceFrame>& sources, const RawFrame& raw,
                             RecordingBuilder& builder);
  /// A file that a module names, or a script in its process. `is_plain` where its dots are to stay.
  Id add_file(const std::string& path, bool is_plain, const LoadedModule& chooser, RecordingBuilder& builder);
  bool is_folded(const RawFrame& raw) const;
  Id add_frame(const ScriptFrame& script, const LoadedModule* host, RecordingBuilder& builder);

  SymbolOptions options_;
  std::map<const LoadedModule*, OpenModule> modules_;
  std::map<RawFrame, Named> frames_;
  std::map<std::pair<RawFrame, RawFrame>, Named> folded_frames_;  // By frame and caller.
  std::map<std::pair<const LoadedModule*, std::string>, Id> files_;
  std::map<Id, ReadingDoor> file_doors_;  // Each opens only what all who named the file may read.
  FoldedDoubts doubts_;
};

}  // namespace stackshot
