#pragma once

// Code that stands between a script and what it calls, or that runs a notebook, and that nobody wrote by hand
// for the program at hand.

#include <string_view>

#include "stackshot/recording/recording.hpp"

namespace stackshot {

/// Whether Cython, pybind11, f2py or Rcpp made this frame's function only to pass a call on. `plain_name` has
/// no parameters.
bool is_binding_glue(const Recording& recording, const Frame& frame, std::string_view plain_name);

}  // namespace stackshot
