#pragma once

#include "stackshot/recording/recording.hpp"

namespace stackshot {

/// Moves the frames in a header that Stan generated to the lines of the model that they came from, and
/// names their functions after the model's blocks. Adds a note where the header is gone.
void map_stan_frames(Recording& recording);

}  // namespace stackshot
