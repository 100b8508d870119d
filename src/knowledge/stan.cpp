#include "stackshot/knowledge/stan.hpp"

#include <fmt/format.h>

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
  static const Pattern folder("(^|/)(stan_math|src/(cmd)?stan|StanHeaders)/");
  return folder.matches(path);
}

std::set<std::string> generated_stan_headers(const Recording& recording) {
  std::set<std::string> names;
  for (const SourceFile& file : recording.files) {
    const std::string_view name = base_name(file.path);
    if (name.ends_with(".stan")) names.insert(std::string(name.substr(0, name.rfind('.'))) + ".hpp");
  }
  return names;
}

std::string reverse_pass_title(std::string_view points) {
  return fmt::format("Reverse pass of autodiff, by operator ({}% in all)", points);
}

}  // namespace stackshot
