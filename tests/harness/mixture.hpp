#pragma once

// The shares of tests/targets/mixture.cpp and its twin in Python, by their own clocks and as sampled.

#include "harness/child.hpp"

namespace stackshot::test {

inline const Words kActivities = {"long-call", "short-calls", "read",   "write",  "faults", "fsync",
                                  "pipe",      "server",      "stream", "sleeps", "threads"};
inline const Words kMixtureLanguages = {"C", "Python"};
/// Where the tests do not run as root, the first two are the same.
inline const Words kSamplingUsers = {"root", "user", "no-perf"};

struct TrueAndSampled {
  double truth = 0;
  double sampled = 0;
};

/// Each is a part of the wall time.
struct MixtureShares {
  TrueAndSampled computing;
  TrueAndSampled activity;
};

MixtureShares sample_mixture(const std::string& activity, const std::string& language,
                             const std::string& user, const Words& options);

}  // namespace stackshot::test
