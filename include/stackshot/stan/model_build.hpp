#pragma once

#include <string>
#include <vector>

#include "stackshot/modules/module_finder.hpp"

namespace stackshot {

/// What a built Stan model says of itself in its constants. It is the target's word, so none of it is
/// trusted.
struct ModelBuild {
  ModelBuild() = default;
  explicit ModelBuild(const ElfFile& elf);

  /// Whether a header with these locations can be the one that was compiled. Files may have moved since.
  bool has_locations(const std::vector<std::string>& of_header) const;

  /// The note that tells how to build a model of CmdStan's again, as it was but with lines.
  std::string advice(const std::string& program, std::vector<std::string> stanc_flags) const;

  std::vector<std::string> locations;
  std::string model;    // The model's file as stanc named it, where there is one model.
  std::string version;  // Such as "2.39.0", or empty.
  std::string cmdstan;  // Its folder, or empty.
  bool is_cmdstan = false;
  bool has_threads = false;
  bool is_optimised = false;  // By stanc's --O1, as far as that shows.
};

}  // namespace stackshot
