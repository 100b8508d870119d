#pragma once

// `kill -USR2` returns before the recording is saved, so a report that follows it at once would find no file,
// or the last run's. The sampler therefore says which file is coming.

#include <string>

#include "stackshot/support/folder_mark.hpp"

namespace stackshot {

/// Announces a recording for as long as this object lives.
class PendingRecording {
 public:
  explicit PendingRecording(std::string path);

  /// Its window has closed, so readers should wait for as long as it takes.
  void mark_closed();

 private:
  std::string path_;
  std::optional<FolderMark> closed_;  // Goes last, lest a reader take the window for open again.
  FolderMark announced_;
};

/// Returns once no sampler is saving this file. False where one has yet to close the window for it.
bool wait_until_saved(const std::string& path);

}  // namespace stackshot
