#pragma once

#include <optional>
#include <string>

#include "stackshot/session/name_claim.hpp"
#include "stackshot/support/descriptor.hpp"

namespace stackshot {

/// Moves the sampler into the background.
class Daemon {
 public:
  /// Forks. In the foreground process it gives an exit status, once the daemon is ready or has failed.
  std::optional<int> start();
  /// In the daemon: leaves the terminal and the standard streams, and lets the foreground process return.
  void ready(bool has_log);

 private:
  Descriptor to_foreground_;
};

/// A file that holds our PID for as long as this object lives.
class PidFile {
 public:
  explicit PidFile(std::string path);
  PidFile(const PidFile&) = delete;
  ~PidFile();

 private:
  std::string path_;
  NameClaim claim_;
};

}  // namespace stackshot
