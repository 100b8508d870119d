#pragma once

// Both doors follow a path one name at a time, with each folder held open. So they see every link on the way,
// and nobody can change the way between the check and the use. openat2 does less, and needs Linux 5.6.

#include <fcntl.h>
#include <sys/stat.h>

#include <optional>
#include <string>
#include <vector>

#include "stackshot/support/descriptor.hpp"
#include "stackshot/support/rights.hpp"

namespace stackshot {

struct WalkRules {
  int start = AT_FDCWD;  // Where a relative path counts from.
  int root = -1;         // What "/" means, where that is not our own root. No link or ".." leads out of it.
  bool follows_last_link = true;
  /// Whether /proc/self/fd/1 and its like lead to what is open there. That passes by every folder's
  /// permissions, so otherwise they are followed by their text.
  bool enters_descriptors = false;
  const ActingAs* acting = nullptr;
};

/// A link that was followed, of a user who is not on our side.
struct ForeignLink {
  uid_t owner = 0;
  Descriptor folder;
  std::string name;
  std::string rest;  // From `folder` to the end of the path, beginning with `name`.
};

struct Place {
  Descriptor folder;
  std::string name;                   // In that folder.
  std::optional<struct stat> status;  // Nothing where the name is free.
  bool is_descriptor = false;         // The name is a link in procfs, and `status` is of what is open there.
  std::string path;                   // With no link in it, where the path was absolute.
  std::vector<ForeignLink> foreign_links;

  /// Follows no link that was put there since.
  Descriptor open(int flags, mode_t mode = 0) const;
};

/// Nothing, with errno set, where the last folder cannot be reached.
std::optional<Place> walk_path(const std::string& path, const WalkRules& rules);

bool is_same_inode(const struct stat& left, const struct stat& right);

}  // namespace stackshot
