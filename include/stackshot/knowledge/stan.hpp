#pragma once

// What is known of Stan: its files, the parts of a run, and the names of its operators.

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "stackshot/recording/recording.hpp"

namespace stackshot {

bool is_stan_model(std::string_view path);
bool is_stan_library(std::string_view plain_name);
bool is_stan_library_source(std::string_view path);

/// The file that a line of a model includes, relative to a folder of includes. Empty for any other line.
std::string stan_included_file(std::string_view line);

/// Whether stanc generated this function.
bool is_generated_by_stanc(std::string_view name);
/// The name that stanc gave the model of a function that it generated.
std::string stan_model_name(std::string_view name);
/// The last part of the name of a generated function that leads to statements. Empty for any other function.
std::string generated_stan_function(std::string_view name);
/// Whether a model's code was seen in this module.
bool is_stan_program(const Recording& recording, Id module);

/// The names of the headers that stanc generated. Their frames that belong to a statement name the model's
/// own file.
std::set<std::string> generated_stan_headers(const Recording& recording);

/// The title of the rows that list the reverse pass by operator. `points` is its share.
std::string reverse_pass_title(std::string_view points);

inline constexpr std::string_view kStanBlocksTitle = "Parts of the Stan run";
inline constexpr std::string_view kStanReversePass = "reverse pass (the model's gradient)";

/// The part of a run that a function stands for, such as "generated quantities". The innermost counts.
std::optional<std::string_view> stan_part(std::string_view plain_name);

// The rest take a function's or a class's name in full.

/// One operator for all distributions, since their entries on the tape do not tell them apart.
inline constexpr std::string_view kStanDistributions = "distributions (_lpdf, _lpmf)";

/// What a model calls a function of Stan's library, or one of its own. Empty for any other function.
std::string stan_name(std::string_view name);
/// The operator whose entries a function of that name makes.
std::string stan_operator_for(const std::string& stan_name);
/// The operators that some generated code names.
std::set<std::string> stan_operators_in(const std::string& code);

/// The operator that makes tape entries of this class, or whose reverse step this function is. Empty where
/// the name does not tell.
std::string stan_operator(std::string_view name);
/// Whether many operators make the entries that stan_operator() gives this name.
bool is_shared_stan_operator(std::string_view stan_operator);
/// A distribution makes an entry for each argument. This is the same for the classes of one call, and empty
/// for any other class.
std::string_view stan_distribution_call(std::string_view class_name);

/// False for a function that takes only data, and so puts nothing on the tape.
bool may_add_to_stan_tape(std::string_view name);

enum class StanGradient : std::uint8_t {
  none,
  loop,   // Runs through the tape.
  whole,  // Runs the model and then that loop, which is often inlined into it.
  slice,  // The same for one slice of the work, on any thread.
};
StanGradient stan_gradient(std::string_view name);

}  // namespace stackshot
