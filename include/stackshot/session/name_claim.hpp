#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "stackshot/support/descriptor.hpp"

namespace stackshot {

/// Keeps other samplers from a file's name for as long as this object lives. It is a lock on the file's
/// folder, so the file need not exist, and nothing is left behind however the sampler ends.
class NameClaim {
 public:
  explicit NameClaim(const std::string& path);

  /// The sampler that has the name, where the claim has failed.
  std::optional<pid_t> rival() const { return rival_; }

 private:
  Descriptor folder_;
  std::optional<pid_t> rival_;
};

}  // namespace stackshot
