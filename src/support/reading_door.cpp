#include "stackshot/support/reading_door.hpp"

#include <dirent.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <span>

#include "path_walk.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/privacy.hpp"

namespace stackshot {
namespace {

/// Set while the options are read, before there is a second thread.
std::vector<std::pair<std::string, Holding>> vouched_paths;

std::optional<Place> walk_as(const Rights& rights, const std::string& path, WalkRules rules) {
  const ActingAs acting(rights);
  rules.acting = &acting;
  return walk_path(path, rules);
}

/// Procfs lets a process read its own files whatever their modes, so /proc/self would give ours away.
bool is_made_by_kernel(int file) {
  struct statfs system {};
  return ::fstatfs(file, &system) != 0 || system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC;
}

Descriptor open_as(const Rights& rights, const Place& place, int flags) {
  const ActingAs acting(rights);
  Descriptor file = place.open(O_RDONLY | flags);
  struct stat status {};
  if (!file || (::fstat(file.get(), &status) == 0 && is_same_inode(status, *place.status) &&
                acting.mode_allows(file.get()))) {
    return file;
  }
  errno = EACCES;
  return {};
}

bool can_read(const Rights& rights, const std::string& path, const WalkRules& rules,
              const struct stat& file) {
  const auto place = walk_as(rights, path, rules);
  return place && place->status && is_same_inode(*place->status, file) && S_ISREG(file.st_mode) &&
         open_as(rights, *place, O_NONBLOCK);
}

OpenedFile withheld(std::string refusal) {
  errno = EACCES;
  return {.refusal = std::move(refusal)};
}

OpenedFile withheld_from(const Rights& rights) {
  if (!ours_exceed(rights)) return withheld(fmt::format("cannot be opened ({})", system_message(EACCES)));
  if (rights.user == Rights::kStranger)
    return withheld("is not public, and a program with another root or an unknown user chose that path");
  return withheld(fmt::format("may not be read by user {}, who chose that path", rights.user));
}

OpenedFile failure_as(const Rights& rights) {
  const int error = errno;
  if (error == EACCES || error == EPERM) return withheld_from(rights);
  if (error == ENOENT || error == ENOTDIR || error == ENAMETOOLONG) return {};
  return {.refusal = fmt::format("cannot be opened ({})", system_message(error))};
}

/// Whoever made a link on the way has chosen the path too. That matters where we may read everything.
OpenedFile open_for_all(std::span<const Rights> choosers, const std::string& path, const WalkRules& rules,
                        bool may_be_pipe = false) {
  const auto place = walk_as(choosers[0], path, rules);
  if (!place) {
    // A closed folder withholds nothing where nothing is there.
    const int error = errno;
    const auto ours = ours_exceed(choosers[0]) ? walk_path(path, rules) : std::nullopt;
    errno = error;
    return ours && ours->status ? failure_as(choosers[0]) : OpenedFile();
  }
  if (!place->status || (!S_ISREG(place->status->st_mode) && !may_be_pipe)) {
    errno = place->status ? EINVAL : ENOENT;
    return {.status = place->status.value_or(decltype(OpenedFile::status)())};
  }
  for (const Rights& rights : choosers.subspan(1)) {
    if (!can_read(rights, path, rules, *place->status)) return withheld_from(rights);
  }
  for (const ForeignLink& link : place->foreign_links) {
    if (own_rights().user != 0 || std::ranges::count(choosers, link.owner, &Rights::user) > 0) continue;
    if (!can_read(rights_of(link.owner), link.rest, {link.folder.get(), rules.root}, *place->status)) {
      OpenedFile refused = withheld(fmt::format(
          "is reached by the link {} of user {}, who may not read what it leads to", link.name, link.owner));
      refused.is_behind_foreign_link = true;
      return refused;
    }
  }
  Descriptor file = open_as(choosers[0], *place, may_be_pipe ? 0 : O_NONBLOCK);
  if (!file) return failure_as(choosers[0]);
  return {std::move(file), *place->status, place->path};
}

bool is_under(std::string_view path, const std::string& folder) {
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/') &&
         path.find("/../", folder.size()) == std::string::npos;
}

bool is_vouched_for(const std::string& path, Holding holding, std::span<const Rights> choosers) {
  return std::ranges::any_of(vouched_paths, [&](const auto& vouched) {
    if (vouched.second != holding || !is_under(path, vouched.first)) return false;
    const auto is_kept_out = [&](const Rights& rights) { return !walk_as(rights, vouched.first + "/.", {}); };
    return holding == Holding::code || std::ranges::any_of(choosers, is_kept_out);
  });
}

void add_choosers(std::vector<Rights>& to, const std::vector<Rights>& more) {
  for (const Rights& rights : more) {
    if (std::ranges::count(to, rights) == 0) to.push_back(rights);
  }
}

}  // namespace

/// One root, and the rights that hold in it.
struct ReadingDoor::View {
  std::span<const Rights> choosers;
  int root = -1;
  bool is_outside = false;

  std::span<const Rights> rights_for(const std::string& path, Holding holding) const {
    return root < 0 && is_vouched_for(path, holding, choosers) ? std::span(&own_rights(), 1) : choosers;
  }

  OpenedFile open(const std::string& path, Holding holding, bool follows_last_link = true) const {
    if (!path.starts_with('/')) return {};
    const std::span<const Rights> rights = rights_for(path, holding);
    OpenedFile opened = open_for_all(rights, path, {.root = root, .follows_last_link = follows_last_link});
    if (opened && is_made_by_kernel(opened.file.get())) opened = {};
    if (opened) note_input(opened.file.get(), rights[0].user, root);
    opened.is_outside = is_outside;
    return opened;
  }

  std::optional<Place> find(const std::string& path, Holding holding = Holding::source) const {
    std::optional<Place> place;
    if (!path.starts_with('/')) return place;
    for (const Rights& rights : rights_for(path, holding)) {
      place = walk_as(rights, path, {.root = root});
      if (!place || !place->status) return std::nullopt;
    }
    return place;
  }
};

ReadingDoor::ReadingDoor(const Rights& rights, Descriptor root, std::optional<Rights> outside)
    : choosers_{rights},
      outside_{std::move(outside).value_or(rights)},
      root_(root ? std::make_shared<const Descriptor>(std::move(root)) : nullptr) {}

ReadingDoor ReadingDoor::of_users(const std::set<uid_t>& users, Descriptor root) {
  constexpr std::size_t kMostUsers = 16;  // Each costs a look-up, and a damaged file may list millions.
  ReadingDoor door(users.empty() ? own_rights() : Rights(), std::move(root));
  if (users.empty() || users.size() > kMostUsers) return door;
  door.choosers_.clear();
  for (const uid_t user : users) door.choosers_.push_back(rights_of(user));
  door.outside_ = door.choosers_;
  return door;
}

std::set<uid_t> ReadingDoor::lesser_users() const {
  std::set<uid_t> users;
  // An ordinary user's own container holds that user's own work.
  for (const Rights& rights : own_rights().user == 0 ? outside_ : choosers_) {
    if (ours_exceed(rights) && rights.user != own_rights().user) users.insert(rights.user);
  }
  return users;
}

std::string ReadingDoor::identity() const {
  struct stat root {};
  if (root_) ::fstat(root_->get(), &root);
  std::string text = fmt::format("{} {}", root.st_dev, root.st_ino);
  for (const View& view : views()) {
    for (const Rights& one : view.choosers)
      text += fmt::format(";{} {} {} {}", one.user, one.group, one.may_read_all, fmt::join(one.groups, ","));
  }
  return text;
}

std::vector<std::string> ReadingDoor::command_as_chooser(std::vector<std::string> command) const {
  if (own_rights().user != 0 || std::ranges::none_of(outside_, ours_exceed)) return command;
  const Rights rights = outside_.size() == 1 ? outside_[0] : Rights();
  command.insert(
      command.begin(),
      {"setpriv", fmt::format("--reuid={}", rights.user), fmt::format("--regid={}", rights.group),
       rights.groups.empty() ? "--clear-groups" : fmt::format("--groups={}", fmt::join(rights.groups, ",")),
       "--"});
  return command;
}

ReadingDoor ReadingDoor::shared_with(const ReadingDoor& other) const {
  ReadingDoor both = *this;
  add_choosers(both.choosers_, root_ ? other.choosers_ : other.outside_);
  add_choosers(both.outside_, other.outside_);
  return both;
}

std::vector<ReadingDoor::View> ReadingDoor::views() const {
  if (!root_) return {{choosers_}};
  return {{choosers_, root_->get()}, {outside_, -1, true}};
}

OpenedFile ReadingDoor::open(const std::string& path) const {
  OpenedFile refused;
  for (const View& view : views()) {
    OpenedFile opened = view.open(path, Holding::source);
    if (opened) return opened;
    if (refused.refusal.empty()) refused = std::move(opened);
  }
  return refused;
}

std::optional<std::string> ReadingDoor::read(const std::string& path, std::size_t limit) const {
  const OpenedFile opened = open(path);
  return opened ? read_all(opened.file.get(), limit) : std::nullopt;
}

std::vector<OpenedFile> ReadingDoor::open_code(const std::string& path) const {
  std::vector<OpenedFile> files;
  for (const View& view : views()) {
    OpenedFile opened = view.open(path, Holding::code);
    if (opened || !opened.refusal.empty()) files.push_back(std::move(opened));
  }
  return files;
}

OpenedFile ReadingDoor::open_unlinked(const std::string& path) const {
  return views().front().open(path, Holding::source, false);
}

void ReadingDoor::note_opened(int file) const {
  if (file >= 0) note_input(file, choosers_[0].user, views().front().root);
}

bool ReadingDoor::exists(const std::string& path) const {
  // A linker's command line has thousands of words.
  if (!root_ && std::ranges::none_of(choosers_, ours_exceed))
    return path.starts_with('/') && ::access(path.c_str(), F_OK) == 0;
  return std::ranges::any_of(views(), [&](const View& view) { return view.find(path).has_value(); });
}

std::vector<std::string> ReadingDoor::list(const std::string& folder, std::size_t most,
                                           Holding holding) const {
  std::vector<std::string> names;
  for (const View& view : views()) {
    const auto place = view.find(folder, holding);
    Descriptor opened;
    if (!place) continue;
    for (const Rights& rights : view.rights_for(folder, holding)) {
      opened = open_as(rights, *place, O_DIRECTORY);
      if (!opened) break;
    }
    alignas(dirent64) std::array<char, 32768> entries;
    for (ssize_t size = 0;
         names.size() < most && (size = ::getdents64(opened.get(), entries.data(), entries.size())) > 0;) {
      for (const char* at = entries.data(); at < entries.data() + size && names.size() < most;) {
        const auto* entry = reinterpret_cast<const dirent64*>(at);
        if (const std::string_view name = entry->d_name; name != "." && name != "..")
          names.emplace_back(name);
        at += entry->d_reclen;
      }
    }
    if (opened) break;
  }
  std::ranges::sort(names);
  return names;
}

std::string ReadingDoor::without_dots(const std::string& path) const {
  std::string plain = std::filesystem::path(path).lexically_normal();
  if (path.find("/../") == std::string::npos) return plain;
  for (const View& view : views()) {
    const auto real = view.find(path);
    if (!real) continue;
    const auto by_text = view.find(plain);
    return by_text && is_same_inode(*by_text->status, *real->status) ? plain : real->path;
  }
  return plain;
}

void vouch_for(const std::string& path, Holding holding) {
  // The root is no choice of a place.
  if (path.size() > 1) vouched_paths.emplace_back(path, holding);
}

OpenedFile open_named(const std::string& path, bool may_be_pipe) {
  return open_for_all({&own_rights(), 1}, path, {.enters_descriptors = true}, may_be_pipe);
}

}  // namespace stackshot
