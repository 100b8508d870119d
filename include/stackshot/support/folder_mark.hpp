#pragma once

// How samplers and readers leave word for each other: by a shared lock on one byte of a folder. The file that
// is meant need not exist, and nothing is left behind however a process ends.

#include <sys/types.h>

#include <optional>
#include <string>

namespace stackshot {

/// Holds the lock for as long as it lives. Where the folder takes no locks, nobody sees it.
class FolderMark {
 public:
  FolderMark(const std::string& folder, off_t byte);
  FolderMark(const FolderMark&) = delete;
  ~FolderMark();

 private:
  int folder_;
  off_t byte_;
};

/// A byte in this range that another process has marked.
std::optional<off_t> find_folder_mark(const std::string& folder, off_t first, off_t count = 1);

}  // namespace stackshot
