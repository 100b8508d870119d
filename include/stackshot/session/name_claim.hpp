#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "stackshot/support/folder_mark.hpp"

namespace stackshot {

/// Keeps other samplers from a file's name for as long as this object lives. The file need not exist.
class NameClaim {
 public:
  explicit NameClaim(const std::string& path);

  /// The sampler that has the name, where the claim has failed.
  std::optional<pid_t> rival() const { return rival_; }

 private:
  std::optional<FolderMark> mark_;
  std::optional<pid_t> rival_;
};

}  // namespace stackshot
