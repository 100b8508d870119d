#pragma once

// The two sources of a running thread's snapshots, for the tests that run under each.

#include "harness/sampled.hpp"

namespace stackshot::test {

inline const Words kNoStop = {"--no-stop"};

/// A sampler that is denied perf events, as in a container, and so has only stops.
inline Words stackshot_without_perf(const Words& arguments) {
  return Words{target_path("guarded"), "no-perf"} + stackshot(arguments);
}

}  // namespace stackshot::test
