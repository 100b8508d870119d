#pragma once

#include "stackshot/sampler/sampled_process.hpp"

namespace stackshot {

/// `before` is the thread's last sample, with which the new one shares what has not changed.
RawSample make_sample(SampledThread& thread, const Snapshot& snapshot, std::shared_ptr<const RawStack> stack,
                      Findings findings, const std::optional<RawSample>& before);

/// Who holds what a thread waits for, where the thread is still in that wait when the holder has been read.
std::optional<pid_t> holder_for(const SampledThread& thread);

}  // namespace stackshot
