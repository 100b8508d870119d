#pragma once

// What is known of Stan.

#include <set>
#include <string>
#include <string_view>

#include "stackshot/recording/recording.hpp"

namespace stackshot {

bool is_stan_model(std::string_view path);
bool is_stan_library(std::string_view plain_name);
bool is_stan_library_source(std::string_view path);

/// The names of the headers that stanc generated. Their frames that belong to a statement name the model's
/// own file.
std::set<std::string> generated_stan_headers(const Recording& recording);

/// The title of the rows that list the reverse pass by operator. `points` is its share.
std::string reverse_pass_title(std::string_view points);

}  // namespace stackshot
