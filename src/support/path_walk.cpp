#include "path_walk.hpp"

#include <array>
#include <cerrno>
#include <climits>

namespace stackshot {
namespace {

constexpr int kMostLinks = 40;  // path_resolution(7).
constexpr int kFolderFlags = O_PATH | O_DIRECTORY | O_CLOEXEC;

std::optional<struct stat> status_at(int folder, const char* name, int flags) {
  struct stat status {};
  return ::fstatat(folder, name, &status, flags) == 0 ? std::optional(status) : std::nullopt;
}

/// In a user namespace, root's links belong to whoever seems to own "/". So do all strangers' links there,
/// which is why the folder must be closed to them.
bool is_foreign(const struct stat& link, int folder) {
  if (is_on_our_side(link.st_uid)) return false;
  const auto top = status_at(AT_FDCWD, "/", 0), around = status_at(folder, "", AT_EMPTY_PATH);
  return !top || !around || top->st_uid != link.st_uid || (around->st_mode & (S_IWGRP | S_IWOTH)) != 0;
}

bool is_in_procfs(const struct stat& link) {
  const auto self = status_at(AT_FDCWD, "/proc/self", AT_SYMLINK_NOFOLLOW);
  return self && self->st_dev == link.st_dev;
}

class PathWalker {
 public:
  PathWalker(std::string path, const WalkRules& rules) : rules_(rules), rest_(std::move(path)) {}

  std::optional<Place> run() && {
    if (rest_.empty() || rest_.find('\0') != std::string::npos) return fail(ENOENT);
    if (rest_.size() >= PATH_MAX) return fail(ENAMETOOLONG);
    if (!rest_.starts_with('/')) place_.folder = Descriptor(::openat(rules_.start, ".", kFolderFlags));
    for (int links = 0; links <= kMostLinks;) {
      if (rest_.starts_with('/')) go_to_root();
      if (!place_.folder) return std::nullopt;
      if (rules_.acting != nullptr && !rules_.acting->mode_allows(place_.folder.get())) return fail(EACCES);
      const bool is_last = take_name();
      if (!is_last && enter(O_NOFOLLOW)) continue;

      // The link is held open, so that its owner and its text are those of one link.
      const Descriptor entry(::openat(place_.folder.get(), name(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
      if (!entry && (errno != ENOENT || !is_last)) return std::nullopt;
      place_.status = status_at(entry.get(), "", AT_EMPTY_PATH);
      const bool is_link = place_.status && S_ISLNK(place_.status->st_mode);
      if (is_last && (!is_link || !rules_.follows_last_link)) return arrive();
      if (!is_link) return fail(ENOTDIR);

      ++links;
      const std::string after = is_last ? "" : "/" + rest_;
      if (is_foreign(*place_.status, place_.folder.get())) {
        place_.foreign_links.push_back({place_.status->st_uid,
                                        Descriptor(::fcntl(place_.folder.get(), F_DUPFD_CLOEXEC, 0)), name(),
                                        name() + after});
      }
      if (!rules_.enters_descriptors || !is_in_procfs(*place_.status)) {
        std::array<char, PATH_MAX> text;
        const ssize_t size = ::readlinkat(entry.get(), "", text.data(), text.size());
        if (size <= 0) return std::nullopt;
        rest_ = std::string(text.data(), static_cast<std::size_t>(size)) + after;
      } else if (is_last) {
        place_.is_descriptor = true;
        place_.status = status_at(place_.folder.get(), name(), 0);
        return arrive();
      } else if (!enter(0)) {
        return std::nullopt;
      }
    }
    return fail(ELOOP);
  }

 private:
  static std::nullopt_t fail(int error) {
    errno = error;
    return std::nullopt;
  }

  const char* name() const { return place_.name.c_str(); }

  Place arrive() {
    place_.path += "/" + place_.name;
    return std::move(place_);
  }

  void go_to_root() {
    place_.folder =
        Descriptor(rules_.root >= 0 ? ::fcntl(rules_.root, F_DUPFD_CLOEXEC, 0) : ::open("/", kFolderFlags));
    place_.path.clear();
    rest_.erase(0, rest_.find_first_not_of('/'));
  }

  bool is_at_root() const {
    const auto here = status_at(place_.folder.get(), "", AT_EMPTY_PATH);
    const auto root = status_at(rules_.root, "", AT_EMPTY_PATH);
    return here && root && is_same_inode(*here, *root);
  }

  /// Says whether it is the last. A slash at the end counts as "/.".
  bool take_name() {
    const std::size_t slash = rest_.find('/');
    place_.name = rest_.substr(0, slash);
    rest_.erase(0, rest_.find_first_not_of('/', slash));
    if (place_.name.empty() || (place_.name == ".." && is_at_root())) place_.name = ".";
    return slash == std::string::npos;
  }

  /// O_DIRECTORY also mounts a folder that is mounted on demand.
  bool enter(int flags) {
    Descriptor inner(::openat(place_.folder.get(), name(), kFolderFlags | flags));
    if (!inner) return false;
    place_.folder = std::move(inner);
    if (place_.name == "..") {
      place_.path.resize(place_.path.empty() ? 0 : place_.path.rfind('/'));
    } else if (place_.name != ".") {
      place_.path += "/" + place_.name;
    }
    return true;
  }

  const WalkRules& rules_;
  std::string rest_;
  Place place_;
};

}  // namespace

Descriptor Place::open(int flags, mode_t mode) const {
  return Descriptor(::openat(folder.get(), name.c_str(),
                             flags | O_CLOEXEC | O_NOCTTY | (is_descriptor ? 0 : O_NOFOLLOW), mode));
}

std::optional<Place> walk_path(const std::string& path, const WalkRules& rules) {
  return PathWalker(path, rules).run();
}

bool is_same_inode(const struct stat& left, const struct stat& right) {
  return left.st_dev == right.st_dev && left.st_ino == right.st_ino;
}

}  // namespace stackshot
