#pragma once

#include "stackshot/analysis/profile/profile.hpp"

namespace stackshot {

/// Works out each instant. Fills the profile's paths and path_of_sample, with no frame yet hidden.
JobModel model_job(Profile& profile);

}  // namespace stackshot
