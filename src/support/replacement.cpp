#include "replacement.hpp"

#include <fmt/format.h>
#include <sys/file.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <mutex>
#include <set>

namespace stackshot {
namespace {

std::mutex owners_mutex;
std::set<std::pair<dev_t, uid_t>> owners_of_new_files;

void note_owner(int new_file) {
  const std::scoped_lock lock(owners_mutex);
  if (struct stat status{}; ::fstat(new_file, &status) == 0)
    owners_of_new_files.emplace(status.st_dev, status.st_uid);
}

/// Writers of one name at one time take the next number.
std::string temporary_name(const Place& place, unsigned number) {
  const std::string ending = ".stackshot-tmp" + (number == 1 ? "" : std::to_string(number));
  return place.name.substr(0, NAME_MAX - ending.size()) + ending;
}

bool has_name(int file, const Place& place, const std::string& name) {
  struct stat held {};
  struct stat named {};
  return ::fstat(file, &held) == 0 &&
         ::fstatat(place.folder.get(), name.c_str(), &named, AT_SYMLINK_NOFOLLOW) == 0 &&
         is_same_inode(held, named);
}

/// A writer holds a lock on its file for as long as it lives. Says whether anything had the name.
bool remove_if_abandoned(const Place& place, const std::string& name) {
  struct stat status {};
  if (::fstatat(place.folder.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return false;
  if (!S_ISREG(status.st_mode) || !has_our_owner(status)) return true;
  const Descriptor file(
      ::openat(place.folder.get(), name.c_str(), O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (::flock(file.get(), LOCK_EX | LOCK_NB) == 0 && has_name(file.get(), place, name))
    ::unlinkat(place.folder.get(), name.c_str(), 0);
  return true;
}

}  // namespace

bool has_our_owner(const struct stat& file) {
  const std::scoped_lock lock(owners_mutex);
  return is_on_our_side(file.st_uid) || owners_of_new_files.contains({file.st_dev, file.st_uid});
}

void remove_leftover(const Place& place) {
  for (unsigned number = 1; remove_if_abandoned(place, temporary_name(place, number));) ++number;
}

template <typename Make>
bool Replacement::take_temporary_name(Make make) {
  for (unsigned number = 1;; ++number) {
    const std::string name = temporary_name(place_, number);
    if (make(name)) {
      temporary_ = name;
      return true;
    }
    if (errno != EEXIST) return false;
  }
}

Replacement::Replacement(const Place& place, mode_t mode) : place_(place) {
  remove_leftover(place);
  // Only procfs can give such a file a name: open(2), "O_TMPFILE".
  if (::access("/proc/self/fd", F_OK) == 0)
    file_ = Descriptor(::openat(place.folder.get(), ".", O_TMPFILE | O_RDWR | O_CLOEXEC, mode));
  if (file_) {
    ::flock(file_.get(), LOCK_EX);
    note_owner(file_.get());
    return;
  }
  take_temporary_name([&](const std::string& name) {
    Descriptor made(
        ::openat(place.folder.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    if (!made) return false;
    note_owner(made.get());
    // Until it was locked, another writer could take it for a leftover.
    const bool is_contested = ::flock(made.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (!is_contested && has_name(made.get(), place, name)) file_ = std::move(made);
    errno = EEXIST;
    return static_cast<bool>(file_);
  });
}

Replacement::~Replacement() {
  if (!temporary_.empty()) ::unlinkat(place_.folder.get(), temporary_.c_str(), 0);
}

bool Replacement::link_as(const std::string& name) const {
  return ::linkat(AT_FDCWD, fmt::format("/proc/self/fd/{}", file()).c_str(), place_.folder.get(),
                  name.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

bool Replacement::commit() {
  if (::fsync(file()) != 0) return false;
  if (temporary_.empty()) {
    if (link_as(place_.name)) return true;
    if (!take_temporary_name([&](const std::string& name) { return link_as(name); })) return false;
  }
  if (::renameat(place_.folder.get(), temporary_.c_str(), place_.folder.get(), place_.name.c_str()) != 0)
    return false;
  temporary_.clear();
  return true;
}

}  // namespace stackshot
