#pragma once

#include <sys/stat.h>

#include <optional>

#include "stackshot/support/privacy.hpp"

namespace stackshot {

/// Who may read a file that is about to be written.
class OutputRights {
 public:
  /// `replaced` is the open file that it replaces, or -1.
  OutputRights(int folder, int replaced);

  /// Nobody else can open it under this mode who could not afterwards.
  mode_t first_mode() const { return replaced_ || !audience_.is_everyone ? 0600 : 0666; }
  void apply(int file) const;

 private:
  std::optional<uid_t> owner_for(mode_t mode) const;

  Audience audience_;
  std::optional<struct stat> replaced_;
};

}  // namespace stackshot
