#include "stackshot/knowledge/stan.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "stackshot/support/files.hpp"
#include "stackshot/support/pattern.hpp"

namespace stackshot {

bool is_stan_model(std::string_view path) {
  return path.ends_with(".stan") || path.ends_with(".stanfunctions");
}

bool is_stan_library(std::string_view plain_name) {
  return plain_name.starts_with("stan::math::") || plain_name.starts_with("stan::model::");
}

bool is_stan_library_source(std::string_view path) {
  static const Pattern folder("(^|/)(stan_math|src/(cmd)?stan|StanHeaders|rstan/include)/");
  return folder.matches(path);
}

std::string stan_included_file(std::string_view line) {
  static const RE2 include(R"re(^\s*#include\s*(?:["'<]/*([^"'>]+)|/*([^\s*]+?)(?:\s|//|/\*|$)))re");
  std::string quoted;
  std::string bare;
  RE2::PartialMatch(std::string(line), include, &quoted, &bare);
  return quoted + bare;
}

bool is_stan_program(const Recording& recording, Id module) {
  return std::ranges::any_of(recording.functions, [&](const Function& function) {
    return function.module == module &&
           (function.language == Language::stan || is_generated_by_stanc(function.name));
  });
}

std::set<std::string> generated_stan_headers(const Recording& recording) {
  std::set<std::string> names;
  for (const SourceFile& file : recording.files) {
    const std::string_view name = base_name(file.path);
    if (name.ends_with(".stan")) names.insert(std::string(name.substr(0, name.rfind('.'))) + ".hpp");
  }
  // RStan and CmdStanR give the header a name of their own.
  if (std::ranges::count(recording.functions, Language::stan, &Function::language) == 0) return names;
  for (const Function& function : recording.functions) {
    if (function.file && is_generated_by_stanc(function.name))
      names.emplace(base_name(recording.files[*function.file].path));
  }
  return names;
}

std::string reverse_pass_title(std::string_view points) {
  return fmt::format("Reverse pass that is on no line, by operator ({}% in all)", points);
}

std::optional<std::string_view> stan_part(std::string_view plain_name) {
  struct Part {
    std::string_view label;
    Pattern functions;
  };
  static const std::array<Part, 5> parts = {{
      {"model block, with transformed parameters",
       {R"((_namespace::\w+|^stan::model::model_base\w*)::log_prob|^stan::math::.*(reduce_sum|map_rect))"}},
      {"generated quantities", {R"((_namespace::\w+|^stan::model::model_base\w*)::write_array)"}},
      {"data and transformed data", {R"(_namespace::\w*model\w*::\w*model\w*$|^stan::json::|^new_model$)"}},
      {"writing draws", {R"(^stan::(callbacks::\w*writer|services::util::mcmc_writer)::)"}},
      {"the sampler itself", {R"(^stan::(mcmc|services|optimization|variational)::)"}},
  }};
  if (plain_name.find("stan::") == std::string_view::npos &&
      plain_name.find("model") == std::string_view::npos)
    return std::nullopt;
  const auto* const found =
      std::ranges::find_if(parts, [&](const Part& part) { return part.functions.matches(plain_name); });
  return found == parts.end() ? std::nullopt : std::optional(found->label);
}

}  // namespace stackshot
