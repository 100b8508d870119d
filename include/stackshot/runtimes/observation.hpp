#pragma once

#include "stackshot/recording/recording.hpp"
#include "stackshot/runtimes/runtime.hpp"

namespace stackshot {

/// A snapshot in which a reader found details, with its place in the recording that is being made.
struct Observation {
  Id thread = 0;
  Id stack = 0;
  std::optional<Id> sample;  // Nothing for a look that is no sample.
  const Findings* findings = nullptr;
};

}  // namespace stackshot
