#include "stackshot/support/privacy.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "stackshot/support/rights.hpp"

namespace stackshot {
namespace {

/// By device and inode, the folders that not everyone may search.
using ClosedFolders = std::map<std::pair<dev_t, ino_t>, Audience>;

std::string way_to(int file) { return fmt::format("/proc/self/fd/{}", file); }

Audience audience_by(const struct stat& status, const std::string& way) {
  const int right = S_ISDIR(status.st_mode) ? X_OK : R_OK;
  const auto bit = static_cast<mode_t>(right);
  if ((status.st_mode >> 3 & bit) == 0 || has_narrower_list(way.c_str(), right)) return Audience::nobody();
  return (status.st_mode & bit) != 0 ? Audience() : Audience{false, status.st_gid};
}

/// Empty where procfs does not tell.
std::filesystem::path real_path_of(int file) {
  std::error_code ignored;
  return std::filesystem::read_symlink(way_to(file), ignored);
}

/// Adds the closed ones among a folder and those above it.
void add_closed(const std::string& root, std::filesystem::path folder, ClosedFolders& closed) {
  for (; folder.has_relative_path(); folder = folder.parent_path()) {
    const std::string way = root + folder.string();
    struct stat status {};
    if (::stat(way.c_str(), &status) != 0) continue;
    if (const Audience audience = audience_by(status, way); !audience.is_everyone)
      closed[{status.st_dev, status.st_ino}] = audience;
  }
}

}  // namespace

struct SeparateInputs::Inputs {
  Audience of_files;
  ClosedFolders folders;
  std::set<uid_t> readers;  // Of those that are not public.
  std::set<uid_t> owners;   // Of the named ones.
};

namespace {

std::mutex inputs_mutex;
SeparateInputs::Inputs inputs_so_far;

/// A job's thousands of recordings lie in one folder.
ClosedFolders closed_around(const std::filesystem::path& folder) {
  thread_local std::pair<std::filesystem::path, ClosedFolders> last;
  if (last.first != folder) {
    last = {folder, {}};
    add_closed("", folder, last.second);
  }
  return last.second;
}

void add_inputs(const SeparateInputs::Inputs& more) {
  const std::scoped_lock lock(inputs_mutex);
  inputs_so_far.of_files.narrow_to(more.of_files);
  inputs_so_far.folders.insert(more.folders.begin(), more.folders.end());
  inputs_so_far.readers.insert(more.readers.begin(), more.readers.end());
  inputs_so_far.owners.insert(more.owners.begin(), more.owners.end());
}

}  // namespace

void Audience::narrow_to(const Audience& other) {
  if (is_everyone) {
    *this = other;
  } else if (!other.is_everyone && other.group != group) {
    group.reset();
  }
}

Audience audience_of(int file) {
  struct stat status {};
  return ::fstat(file, &status) == 0 ? audience_by(status, way_to(file)) : Audience::nobody();
}

void note_input(int file, uid_t reader, int root) {
  const std::filesystem::path path = real_path_of(file);
  // A pipe's mode is private too, and rightly so: nothing tells where its text came from.
  SeparateInputs::Inputs input{path.empty() ? Audience::nobody() : audience_of(file),
                               closed_around(path.parent_path())};
  if (root >= 0) add_closed(way_to(root), path.parent_path(), input.folders);
  if (input.of_files.is_everyone && input.folders.empty()) return;
  input.readers = {reader};
  add_inputs(input);
}

void note_named_input(int file) {
  struct stat status {};
  ::fstat(file, &status);
  note_input(file, status.st_uid);
  add_inputs({.owners = {status.st_uid}});
}

void note_private_input(const Audience& audience) { add_inputs({audience}); }

Audience audience_of_inputs(int folder) {
  ClosedFolders around_output;
  add_closed("", real_path_of(folder), around_output);
  const std::scoped_lock lock(inputs_mutex);
  Audience audience = inputs_so_far.of_files;
  for (const auto& [identity, inside] : inputs_so_far.folders) {
    if (!around_output.contains(identity)) audience.narrow_to(inside);
  }
  return audience;
}

bool are_inputs_of(uid_t user) {
  const std::scoped_lock lock(inputs_mutex);
  return inputs_so_far.owners == std::set{user} &&
         std::ranges::all_of(inputs_so_far.readers, [&](uid_t reader) { return reader == user; });
}

SeparateInputs::SeparateInputs() {
  const std::scoped_lock lock(inputs_mutex);
  earlier_ = std::make_unique<Inputs>(std::exchange(inputs_so_far, {}));
}

SeparateInputs::~SeparateInputs() { add_inputs(*earlier_); }

}  // namespace stackshot
