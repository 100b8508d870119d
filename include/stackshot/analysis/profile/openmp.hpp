#pragma once

#include "stackshot/analysis/profile/profile.hpp"

namespace stackshot {

/// Gives each sample of an OpenMP worker a path that goes on into the stack that started its region at the
/// same instant, where only one can have. Marks the paths that wait in the runtime.
void join_openmp_workers(Profile& profile);

}  // namespace stackshot
