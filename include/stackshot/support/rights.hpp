#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace stackshot {

/// What the kernel goes by when it lets someone open a file. As it is made, it is a stranger's.
struct Rights {
  static constexpr uid_t kStranger = static_cast<uid_t>(-2);

  uid_t user = kStranger;
  gid_t group = kStranger;
  std::vector<gid_t> groups;
  bool may_read_all = false;  // CAP_DAC_OVERRIDE or CAP_DAC_READ_SEARCH.

  bool operator==(const Rights&) const = default;
};

const Rights& own_rights();
/// With the groups that this machine gives the user.
Rights rights_of(uid_t user);
/// Whether we can open something that these rights cannot.
bool ours_exceed(const Rights& rights);
/// Whether a set of capabilities, as procfs shows it, overrides the permissions of files.
bool overrides_permissions(std::uint64_t capabilities);

/// Whoever typed the `sudo` that made us root.
std::optional<Rights> sudo_caller();
/// Whether this user is we, root or the caller of sudo. Their links and files are no trap for us.
bool is_on_our_side(uid_t user);

/// While it lives, the kernel checks what this thread opens against other rights. Other threads keep ours.
class ActingAs {
 public:
  explicit ActingAs(const Rights& rights);
  ActingAs(const ActingAs&) = delete;
  ~ActingAs();

  /// Only root can take on another's rights. For anyone else the kernel checks their own, and this says
  /// whether the mode also lets the other user search that folder or read that file.
  bool mode_allows(int file) const;

 private:
  const Rights& rights_;
  bool has_changed_ = false;
  bool is_checked_by_kernel_ = true;
};

/// Whether a file or folder has an access control list, in which some entry lacks this right (R_OK or X_OK).
bool has_narrower_list(const char* path, int right);

}  // namespace stackshot
