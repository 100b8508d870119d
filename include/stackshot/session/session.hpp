#pragma once

#include "stackshot/sampler/job.hpp"
#include "stackshot/sampler/schedule.hpp"
#include "stackshot/session/controls.hpp"
#include "stackshot/session/saver.hpp"

namespace stackshot {

struct SessionOptions {
  Plan plan;
  double delay = 0;
  bool signals = false;
  bool once = false;
  const Launch* launch = nullptr;
  bool progress = false;  // Standard error is a terminal that nothing else writes to.
};

struct SessionResult {
  bool was_obstructed = false;  // It got no sample, and the recording's notes give the cause.
  bool saved_exit = false;      // The last window has the launched command's end.
};

/// Opens and closes windows until the sampler should end, and gives each to the saver.
SessionResult run_session(Job& job, Controls& controls, Saver& saver, const SessionOptions& options);

}  // namespace stackshot
