#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "reader.hpp"
#include "stackshot/recording/file.hpp"
#include "stackshot/recording/partial.hpp"
#include "stackshot/recording/pending.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/privacy.hpp"
#include "stackshot/support/reading_door.hpp"

namespace stackshot {
namespace {

bool has_newer_partial(const std::string& path) {
  std::error_code absent;
  const auto partial = std::filesystem::last_write_time(partial_name(path), absent);
  return !absent && partial > std::filesystem::last_write_time(path, absent);
}

}  // namespace

Merged& RecordingReader::load(const std::string& path) {
  const bool is_awaited = !wait_until_saved(path);
  if (is_awaited && ::access(path.c_str(), F_OK) != 0) {
    throw unreadable(path, "its sampler has yet to close a window",
                     "Send the sampler SIGUSR1 to open one, and SIGUSR2 to close it.");
  }
  const OpenedFile opened = open_named(path, true);
  if (auto bytes = opened ? read_all(opened.file.get(), kMostBytes) : std::nullopt) {
    note_named_input(opened.file.get());
    Merged& merged = parse(std::move(*bytes), path);
    if (const uid_t owner = opened.status.st_uid; owner != 0 && owner != own_rights().user)
      merged.recording.users.insert(owner);
    if (has_newer_partial(path)) {
      tell(fmt::format("{} is from an earlier run: a later one, killed or still running, has left {}", path,
                       partial_name(path)));
    } else if (is_awaited && std::ranges::count(merged.recording.notes, kPartialNote) == 0) {
      tell(fmt::format(
          "{} is from an earlier run: a sampler has yet to close the window that will replace it", path));
    }
    return merged;
  }
  if (opened.is_behind_foreign_link) throw unreadable(path, "it " + opened.refusal, "Name the file itself.");
  if (errno == EFBIG) throw unreadable(path, "it is larger than the limit of 1 GiB", kNameARecording);
  throw unreadable(path, system_message(errno),
                   errno == EACCES ? "Ask its owner for read permission." : kNameARecording);
}

Recording load(const std::string& path) { return std::move(RecordingReader().load(path)).for_reading(); }

}  // namespace stackshot
