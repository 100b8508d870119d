#pragma once

// `kill -USR2` returns before the recording is saved, so a report that follows it at once would find no file,
// or the last run's. The sampler therefore says which file is coming. It does so with a lock on the file's
// folder, which leaves nothing behind however the sampler ends.

#include <string>

#include "stackshot/support/descriptor.hpp"

namespace stackshot {

/// Announces a recording for as long as this object lives.
class PendingRecording {
 public:
  explicit PendingRecording(std::string path);

  /// Its window has closed, so readers should wait for as long as it takes.
  void mark_closed() const;

 private:
  std::string path_;
  Descriptor folder_;
};

/// Returns once no sampler is saving this file. False where one has yet to close the window for it.
bool wait_until_saved(const std::string& path);

}  // namespace stackshot
