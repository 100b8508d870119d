#pragma once

#include <sys/types.h>

#include <memory>
#include <vector>

#include "stackshot/modules/symbol_options.hpp"
#include "stackshot/recording/recording.hpp"
#include "stackshot/support/clock.hpp"

namespace stackshot {

struct TargetProcesses {
  std::vector<pid_t> pids;
  bool descendants = false;
  bool no_stop = false;
};

/// Every thread's stack now, as a recording of one instant.
Recording take_one_instant(const TargetProcesses& targets, const SymbolOptions& symbols);

/// Samples without end and keeps the newest instants, for a caller that has its own event loop.
class LiveSampler {
 public:
  /// Throws where a target cannot be sampled.
  LiveSampler(const TargetProcesses& targets, double rate, std::size_t kept_instants,
              const SymbolOptions& symbols);
  ~LiveSampler();

  /// When to call advance() next.
  Time due() const;
  /// Takes the instant, if one is due. Time that passed without a call counts as missed.
  void advance();
  /// Forgets every instant, and starts again from now.
  void reset();
  bool has_ended() const;

  Recording recording();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace stackshot
