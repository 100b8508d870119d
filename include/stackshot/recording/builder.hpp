#pragma once

#include <string>
#include <tuple>
#include <utility>

#include "stackshot/recording/recording.hpp"
#include "stackshot/support/hash_index.hpp"
#include "stackshot/support/interner.hpp"

namespace stackshot {

/// Fills a recording so that equal entries are stored once. Each add gives the entry's index.
class RecordingBuilder {
 public:
  Id add(const Module& module);
  /// Two versions of one path stay apart; the lines of one version are pooled.
  Id add(const SourceFile& file);
  Id add(const Function& function);
  Id add(const Frame& frame);
  Id add(const Stack& stack);
  Id add(const Object& object);
  Id add(const std::vector<Argument>& arguments);
  Id add_syscall(const std::string& name);
  void add_note(const std::string& note);

  /// Appends another recording's windows. Code that the two share is stored once.
  void merge(const Recording& other);

  /// For windows, processes, threads and samples, which are never shared.
  Recording& recording() { return recording_; }
  Recording finish() && { return std::move(recording_); }

 private:
  Recording recording_;
  Interner<std::pair<std::string, std::string>> modules_;
  Interner<std::pair<std::string, std::optional<std::uint32_t>>> files_;
  // These are the large tables, so their entries are not copied as keys.
  HashIndex functions_, frames_, stacks_;
  Interner<std::string> syscalls_;
  Interner<Object> objects_;
  Interner<std::vector<Argument>> arguments_;
  Interner<std::string> notes_;
};

}  // namespace stackshot
