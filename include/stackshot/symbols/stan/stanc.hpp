#pragma once

#include <functional>
#include <optional>
#include <string>

#include "stackshot/symbols/stan/model_build.hpp"

namespace stackshot {

struct RemadeHeader {
  std::optional<std::string> text;
  std::string problem;  // Why there is none, with the remedy.
};

/// Makes a model's header again, with the first of the user's own compilers whose result `fits`. `stanc` is
/// the one that the user named, or empty.
RemadeHeader remake_header(const std::string& model, const ModelBuild& build, const std::string& stanc,
                           const std::function<bool(const std::string&)>& fits);

}  // namespace stackshot
