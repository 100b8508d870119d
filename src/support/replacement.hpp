#pragma once

#include <string>

#include "path_walk.hpp"

namespace stackshot {

/// A new file that is to take a name in one step. Where the file system allows, it has no name until it is
/// whole, so a kill leaves nothing. Elsewhere it is NAME.stackshot-tmp, which the next writer of NAME
/// removes.
class Replacement {
 public:
  /// The place outlives this object. On failure errno says why, here and below.
  Replacement(const Place& place, mode_t mode);
  Replacement(const Replacement&) = delete;
  ~Replacement();

  explicit operator bool() const { return static_cast<bool>(file_); }
  int file() const { return file_.get(); }
  /// Call once all is written to file().
  bool commit();

 private:
  template <typename Make>
  bool take_temporary_name(Make make);
  bool link_as(const std::string& name) const;

  const Place& place_;
  Descriptor file_;
  std::string temporary_;
};

/// Whether it has an owner on our side, or the one that our new files have got on its file system. NFS makes
/// root's files nobody's, and a shared folder may give all files one owner.
bool has_our_owner(const struct stat& file);

/// Removes what a writer of this name has left, if that writer is dead.
void remove_leftover(const Place& place);

}  // namespace stackshot
