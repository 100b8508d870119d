#include "stackshot/support/writing_door.hpp"

#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "output_rights.hpp"
#include "path_walk.hpp"
#include "replacement.hpp"
#include "stackshot/support/files.hpp"

namespace stackshot {
namespace {

Error refusal_to_write(const std::string& path, const std::string& cause) {
  return {fmt::format("will not write {}: {}", path, cause), "Remove that, or choose another path."};
}

bool is_regular(const Place& place) { return place.status && S_ISREG(place.status->st_mode); }

/// glibc's faccessat tries faccessat2 first, and gives up where an old Docker forbids that.
bool may_write(const Place& place) {
  return ::syscall(SYS_faccessat, place.folder.get(), place.name.c_str(), W_OK) == 0;
}

Descriptor open_to_read(const Place& place) {
  return is_regular(place) ? place.open(O_RDONLY | O_NONBLOCK) : Descriptor();
}

/// For a name that we chose.
bool is_taken(const Place& place, const OutputName& name) {
  if (!place.status) return false;
  const Descriptor file = open_to_read(place);
  return !file || !has_our_owner(*place.status) || !may_write(place) ||
         (place.status->st_size > 0 && !name.is_ours(file.get()));
}

std::optional<Place> walk_to_output(const OutputName& name) {
  auto place =
      walk_path(name.path, {.follows_last_link = name.is_ours == nullptr, .enters_descriptors = true});
  if (!place || !place->is_descriptor || !is_regular(*place)) return place;
  // As after `-o /dev/stdout > FILE`. To replace that file keeps our other output out of it.
  auto named = walk_path(name.path, {});
  return named && named->status && is_same_inode(*named->status, *place->status) ? std::move(named)
                                                                                 : std::move(place);
}

/// Throws unless we may write there.
Place find_output(const OutputName& name) {
  auto place = walk_to_output(name);
  if (!place) throw write_error(name.path, errno);
  if (!place->foreign_links.empty()) {
    const ForeignLink& link = place->foreign_links.front();
    throw Error(
        fmt::format("will not write {}: {} is a link that user {} made", name.path, link.name, link.owner),
        "Only your own links are followed. If you trust that one, name the path that it leads to.");
  }
  if (!place->status) return std::move(*place);
  if (name.is_ours != nullptr && is_taken(*place, name))
    throw refusal_to_write(name.path, "something that stackshot did not write for you has that name");
  if (S_ISDIR(place->status->st_mode)) throw write_error(name.path, EISDIR);
  if (S_ISFIFO(place->status->st_mode) && !place->is_descriptor && !is_on_our_side(place->status->st_uid))
    throw refusal_to_write(name.path, fmt::format("it is a pipe that user {} made", place->status->st_uid));
  if (!may_write(*place)) throw write_error(name.path, errno);
  return std::move(*place);
}

std::optional<Place> find_replaced(const OutputName& name) try {
  Place place = find_output(name);
  return is_regular(place) ? std::optional(std::move(place)) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

bool is_written_in_place(const Place& place) {
  return place.is_descriptor || (place.status && !is_regular(place));
}

/// Nothing is written to what has taken the place of the file that was checked.
Descriptor open_in_place(const Place& place, int flags, const std::string& path) {
  Descriptor file = place.open(O_WRONLY | flags);
  struct stat status {};
  if (!file || ::fstat(file.get(), &status) != 0) throw write_error(path, errno);
  if (!place.status || !is_same_inode(status, *place.status))
    throw refusal_to_write(path, "it has just been replaced");
  return file;
}

/// Where the ending starts, which is all of ".shot.zst.partial".
std::size_t start_of_ending(const std::string& path) {
  const std::string_view name = base_name(path);
  const std::size_t dot =
      name.rfind(name.find(".shot") != std::string::npos && !name.ends_with(".txt") ? ".shot" : ".");
  return path.size() - name.size() + std::min(dot, name.size());
}

}  // namespace

Error write_error(const std::string& path, int error_number) {
  const char* remedy = "Choose a path that you may write to.";
  if (error_number == ENOENT) remedy = "Create the folder first, or choose another path.";
  if (error_number == EISDIR) remedy = "Name a file inside that folder.";
  if (error_number == ENOSPC || error_number == EDQUOT || error_number == EFBIG) {
    remedy = "Free some space, or choose a path on another disk.";
  }
  return {fmt::format("cannot write {}: {}", path, system_message(error_number)), remedy};
}

void write_atomically(const OutputName& name, std::string_view bytes) {
  write_in_pieces(name, [&](const PieceSink& write) { write(bytes); });
}

void write_in_pieces(const OutputName& name, const std::function<void(const PieceSink&)>& produce) {
  const auto fill = [&](int file) {
    produce([&](std::string_view piece) {
      if (!write_all(file, piece)) throw write_error(name.path, errno);
    });
  };
  const Place place = find_output(name);
  if (is_written_in_place(place)) {
    const Descriptor file = open_in_place(place, place.is_descriptor ? O_TRUNC : 0, name.path);
    return fill(file.get());
  }
  const OutputRights rights(place.folder.get(), place.open(O_PATH).get());
  Replacement replacement(place, rights.first_mode());
  if (!replacement) throw write_error(name.path, errno);
  rights.apply(replacement.file());
  fill(replacement.file());
  if (!replacement.commit()) throw write_error(name.path, errno);
}

void check_writable(const OutputName& name) {
  const Place place = find_output(name);
  if (is_written_in_place(place)) return;
  if (const Replacement trial(place, 0600); !trial) throw write_error(name.path, errno);
}

OutputName free_name(const OutputName& name) {
  OutputName tried = name;
  for (unsigned number = 1; name.is_ours != nullptr; ++number) {
    if (const auto place = walk_to_output(tried); !place || !is_taken(*place, tried)) break;
    tried.path = name.path;
    tried.path.insert(start_of_ending(name.path), number == 1 ? ".new" : fmt::format(".new{}", number));
  }
  return tried;
}

Descriptor open_replaced(const OutputName& name) {
  const auto place = find_replaced(name);
  return place ? open_to_read(*place) : Descriptor();
}

void remove_output(const OutputName& name) {
  if (const auto place = find_replaced(name)) ::unlinkat(place->folder.get(), place->name.c_str(), 0);
  if (const auto place = walk_to_output(name); place && place->foreign_links.empty()) remove_leftover(*place);
}

void keep_as_private_as(const OutputName& name) {
  if (const auto place = find_replaced(name)) note_private_input(audience_of(place->open(O_PATH).get()));
}

Descriptor open_for_appending(const std::string& path) {
  // Many ranks may share one log.
  Place place = find_output(path);
  if (!place.status) {
    Descriptor made = place.open(O_WRONLY | O_APPEND | O_CREAT | O_EXCL, 0666);
    if (!made && errno != EEXIST) throw write_error(path, errno);
    if (made) {
      OutputRights(place.folder.get(), -1).apply(made.get());
      return made;
    }
    place = find_output(path);
  }
  if (own_rights().user == 0 && is_regular(place)) {
    const Replacement trial(place, 0600);  // It shows which owner our files have here.
    if (!has_our_owner(*place.status))
      throw refusal_to_write(path, fmt::format("it is a file of user {}", place.status->st_uid));
    // A hard link has no owner of its own.
    if (place.status->st_nlink > 1)
      throw refusal_to_write(path, "it is a hard link, which anyone may have made");
  }
  return open_in_place(place, O_APPEND, path);
}

void make_as_private_as_inputs(int file) {
  if (struct stat status{}; ::fstat(file, &status) == 0 && S_ISREG(status.st_mode))
    OutputRights(-1, file).apply(file);
}

}  // namespace stackshot
