#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "stackshot/support/reading_door.hpp"

namespace stackshot {

struct RemadeHeader {
  std::optional<std::string> text;
  std::string problem;  // Why there is none, with the remedy.
};

/// Makes a model's header again, with the first of the user's own compilers whose result `fits`. `stanc` is
/// the one that the user named, or empty. `version` is the one that built the model, or empty. It runs with
/// the door's rights, since a model chooses the files that it includes.
RemadeHeader remake_header(const std::string& model, const std::vector<std::string>& flags,
                           const std::string& version, const std::string& stanc, const ReadingDoor& door,
                           const std::function<bool(const std::string&)>& fits);

}  // namespace stackshot
