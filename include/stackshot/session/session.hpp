#pragma once

#include <functional>

#include "stackshot/sampler/job.hpp"
#include "stackshot/sampler/schedule.hpp"
#include "stackshot/session/controls.hpp"

namespace stackshot {

struct SessionOptions {
  Plan plan;
  double delay = 0;
  bool signals = false;
  bool once = false;
  bool launched = false;
  bool progress = false;  // Standard error is a terminal that nothing else writes to.
};

/// Opens and closes windows until the sampler should end, and hands over each as it closes.
void run_session(Job& job, Controls& controls, const SessionOptions& options,
                 const std::function<void(RawWindow)>& closed);

}  // namespace stackshot
