#pragma once

// Function names as people read them.

#include <string>
#include <string_view>
#include <vector>

#include "stackshot/recording/recording.hpp"

namespace stackshot {

struct FunctionName {
  /// No return type, parameters, template arguments or clone suffix. MODULE+0xADDRESS without a symbol.
  std::string plain;
  /// The plain name, with the least that tells it from the recording's other functions of that name.
  std::string distinct;
};

/// One for each of the recording's functions.
std::vector<FunctionName> name_functions(const Recording& recording);

/// The name without the suffix of a compiler's copy (.cold, .isra.0), which is the same function to its
/// author.
std::string without_clone_suffix(std::string_view name);

/// Whether the compiler made this function out of the body of an OpenMP construct.
bool is_openmp_body(std::string_view name);

}  // namespace stackshot
