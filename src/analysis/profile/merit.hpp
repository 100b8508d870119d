#pragma once

// Where nothing runs, the waits of the highest merit are taken to be what the job waits for. Those within a
// factor of two of the highest share the instant.

#include "activity.hpp"

namespace stackshot {

inline constexpr double kCertainMerit = 10;

/// Among the waits of one process. `others_starve` where some of its threads wait on a lock or a condition.
double merit_of(const Profile& profile, const JobActivity& activity, Id sample, bool others_starve);

/// Among the processes of a job, for one whose best wait is of this kind and merit.
double merit_in_job(Doing wait, double merit, bool runs_others);

}  // namespace stackshot
