#pragma once

#include "stackshot/sampler/thread_sampler.hpp"
#include "stackshot/sampler/watched_process.hpp"

namespace stackshot {

/// A thread may not live for as long as we take to find and stop it. Where another starts such threads by
/// turns, the next stands in for it, and that other is read again, to be of the same moment.
///
/// `added` are the process's new threads, which this instant has tried to read.
void replace_brief_threads(WatchedProcess& process, std::span<SampledThread* const> added,
                           ThreadSampler& sampler);

}  // namespace stackshot
