#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "stackshot/sampler/live_sampler.hpp"
#include "stackshot/sampler/schedule.hpp"

namespace stackshot {

struct RecordOptions {
  TargetProcesses targets;           // For a launch, only whether to follow descendants.
  std::vector<std::string> command;  // Empty for an attach.
  WindowRequest window;
  double delay = 0;
  bool signals = false;
  bool once = false;
  bool daemon = false;
  bool quiet = false;
  std::string output;
  std::optional<std::string> pid_file;
  std::optional<std::string> log;
  SymbolOptions symbols;

  /// Called for each window with the file that it was saved to, which is empty where that failed.
  std::function<void(const Recording&, const std::string& path)> report;
};

/// The whole life of a sampler: attach or launch, windows, files. Gives the exit status.
int record(const RecordOptions& options);

}  // namespace stackshot
