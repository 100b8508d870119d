#include "output_rights.hpp"

#include <sys/xattr.h>
#include <unistd.h>

#include <tuple>

#include "stackshot/support/rights.hpp"

namespace stackshot {
namespace {

/// The mask can be read only by setting it, so that is done before there is a second thread.
const mode_t kModeOfNewFiles = [] {
  const mode_t mask = ::umask(0);
  ::umask(mask);
  return 0666 & ~mask;
}();

constexpr auto kSameUser = static_cast<uid_t>(-1);
constexpr auto kSameGroup = static_cast<gid_t>(-1);

}  // namespace

OutputRights::OutputRights(int folder, int replaced) : audience_(audience_of_inputs(folder)) {
  if (struct stat status{}; ::fstat(replaced, &status) == 0) {
    replaced_ = status;
    audience_.narrow_to(audience_of(replaced));
  }
}

std::optional<uid_t> OutputRights::owner_for(mode_t mode) const {
  if (own_rights().user != 0) return std::nullopt;
  // Anyone can put a file where we will write, so a stranger keeps only what is made of their own.
  if (replaced_ && replaced_->st_uid != 0 &&
      (is_on_our_side(replaced_->st_uid) || are_inputs_of(replaced_->st_uid))) {
    return replaced_->st_uid;
  }
  const auto caller = sudo_caller();
  const bool was_only_roots = replaced_ && replaced_->st_uid == 0 && (replaced_->st_mode & S_IROTH) == 0;
  if (!caller || (mode & S_IROTH) != 0 || was_only_roots) return std::nullopt;
  return caller->user;
}

// A file system without owners or modes refuses these calls, and then has nothing to keep apart.
void OutputRights::apply(int file) const {
  mode_t mode = replaced_ ? replaced_->st_mode & 0777 : kModeOfNewFiles;
  if (replaced_) std::ignore = ::fchown(file, kSameUser, replaced_->st_gid);
  struct stat status {};
  ::fstat(file, &status);
  if (!audience_.is_everyone) {
    // A folder's default list would name other readers.
    ::fremovexattr(file, "system.posix_acl_access");
    mode &= audience_.group == status.st_gid ? 0770U : 0700U;
  } else if (!replaced_) {
    mode = status.st_mode & 0777;
  }
  ::fchmod(file, mode);
  if (const auto owner = owner_for(mode)) std::ignore = ::fchown(file, *owner, kSameGroup);
}

}  // namespace stackshot
