#pragma once

#include "stackshot/sampler/process_tree.hpp"

namespace stackshot {

/// How long the calling thread has run, and has waited for a processor, in all.
Duration own_time_running();
Duration own_time_queued();

/// Where no processor is idle, the kernel wakes the sampler on the one that it slept on, and whatever runs
/// there stands still for the instant. So this moves it off those that the job uses, where there is another.
/// A move is no binding, so that the sampler may run on a processor that a stop frees.
void keep_out_of_the_way(ProcessTree& tree);

}  // namespace stackshot
