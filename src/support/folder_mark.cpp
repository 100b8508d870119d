#include "stackshot/support/folder_mark.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <map>
#include <mutex>

#include "stackshot/support/descriptor.hpp"

namespace stackshot {
namespace {

/// Locks that belong to a descriptor need Linux 3.15. The older kind belongs to the process, and goes when
/// that closes any descriptor of the folder: fcntl(2). So a folder that we have marked is opened once, for
/// good.
class MarkedFolders {
 public:
  int keep(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    Descriptor& folder = folders_[identity_of(path)];
    if (!folder) folder = open(path);
    return folder.get();
  }

  /// `own` is used where the folder is not one of ours.
  int borrow(const std::string& path, Descriptor& own) {
    const std::scoped_lock lock(mutex_);
    const auto kept = folders_.find(identity_of(path));
    return (kept != folders_.end() ? kept->second : own = open(path)).get();
  }

 private:
  static Descriptor open(const std::string& path) {
    return Descriptor(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  }

  static std::pair<dev_t, ino_t> identity_of(const std::string& path) {
    struct stat status {};
    ::stat(path.c_str(), &status);
    return {status.st_dev, status.st_ino};
  }

  std::mutex mutex_;
  std::map<std::pair<dev_t, ino_t>, Descriptor> folders_;
};

MarkedFolders marked_folders;

bool use_lock(int folder, int command, int older_command, struct flock& lock) {
  return ::fcntl(folder, command, &lock) == 0 ||
         (errno == EINVAL && ::fcntl(folder, older_command, &lock) == 0);
}

void set_lock(int folder, short type, off_t byte) {
  struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
  use_lock(folder, F_OFD_SETLK, F_SETLK, lock);
}

}  // namespace

FolderMark::FolderMark(const std::string& folder, off_t byte)
    : folder_(marked_folders.keep(folder)), byte_(byte) {
  set_lock(folder_, F_RDLCK, byte_);
}

FolderMark::~FolderMark() { set_lock(folder_, F_UNLCK, byte_); }

std::optional<off_t> find_folder_mark(const std::string& folder, off_t first, off_t count) {
  Descriptor own;
  struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = first, .l_len = count};
  const bool is_answered = use_lock(marked_folders.borrow(folder, own), F_OFD_GETLK, F_GETLK, lock);
  return is_answered && lock.l_type != F_UNLCK ? std::optional(lock.l_start) : std::nullopt;
}

}  // namespace stackshot
