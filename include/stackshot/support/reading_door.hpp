#pragma once

// The one way to a file whose path a target, a core or a recording chose. It is opened with the rights of
// whoever chose it, so that root copies nothing for a user that this user could not have copied.

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "stackshot/support/descriptor.hpp"
#include "stackshot/support/rights.hpp"

namespace stackshot {

struct OpenedFile {
  Descriptor file;
  struct stat status {};
  std::string path;  // With no link in it, as the chooser would write it.
  std::string
      refusal;  // Where it is withheld, the rest of a sentence about it. Empty where nothing is there.
  bool is_outside = false;  // It is our file of that name, and the chooser has another root.
  bool is_behind_foreign_link = false;

  explicit operator bool() const { return static_cast<bool>(file); }
};

enum class Holding : std::uint8_t { code, source };

/// Cheap to copy, and any thread may use it. Paths are absolute, since a relative one could be any project's.
/// Only regular files open, so that no pipe or device can hold us up. One that is made with no rights opens
/// only what everyone may read.
class ReadingDoor {
 public:
  ReadingDoor() = default;
  /// `root` is the chooser's, where that is not ours. A path that is not there is then tried in our own root,
  /// with the rights `outside`.
  explicit ReadingDoor(const Rights& rights, Descriptor root = {}, std::optional<Rights> outside = {});

  /// For the paths in a saved file, which any of these users may have chosen. With none, we did.
  static ReadingDoor of_users(const std::set<uid_t>& users, Descriptor root = {});
  /// Those with less rights than we have, whom a recording must remember.
  std::set<uid_t> lesser_users() const;

  /// For paths that either of the two may have chosen.
  ReadingDoor shared_with(const ReadingDoor& other) const;
  /// The same for doors that open the same files.
  std::string identity() const;
  /// A command that will open paths in our own root for the chooser. Only root can lend another's rights.
  std::vector<std::string> command_as_chooser(std::vector<std::string> command) const;

  /// For source and other text.
  OpenedFile open(const std::string& path) const;
  std::optional<std::string> read(const std::string& path, std::size_t limit) const;
  /// For programs and debug files, which the caller proves to belong: what is at the path in each root.
  std::vector<OpenedFile> open_code(const std::string& path) const;
  /// Only in the chooser's root, and with no link as its last name. It is for a file in /tmp.
  OpenedFile open_unlinked(const std::string& path) const;
  /// For a file that the chooser has mapped, and that procfs gave us: outputs are as private as it is.
  void note_opened(int file) const;

  /// Whether the chooser can see anything there. Nothing is opened.
  bool exists(const std::string& path) const;
  /// The first names in a folder, sorted.
  std::vector<std::string> list(const std::string& folder, std::size_t most,
                                Holding holding = Holding::source) const;
  /// The same file's path with no `.` or `..` in it. Links stay, but for those that a `..` leads out of.
  std::string without_dots(const std::string& path) const;

 private:
  struct View;
  std::vector<View> views() const;

  std::vector<Rights> choosers_{Rights()};  // Each of them must be able to read a file.
  std::vector<Rights> outside_{Rights()};
  std::shared_ptr<const Descriptor> root_;
};

/// Our user has named this absolute path in an option, so what is under it opens with our own rights. For
/// source, of which nothing proves that it belongs, that holds only where the chooser cannot enter the
/// folder.
void vouch_for(const std::string& path, Holding holding);

/// A file that our user named, or that is in a folder that they named. It may be a pipe, if `may_be_pipe`.
/// Root follows another user's link only to what that user may read. On failure errno says why.
OpenedFile open_named(const std::string& path, bool may_be_pipe);

}  // namespace stackshot
