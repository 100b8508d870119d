#pragma once

#include <optional>
#include <string>

#include "stackshot/process/live/live_process.hpp"

namespace stackshot {

/// A descriptor of a thread that we hold. Each question adds to the pause, so nothing is read ahead.
class OpenFile {
 public:
  enum class Kind : std::uint8_t { unknown, stored, pipe, socket, terminal, generator, other_device };

  OpenFile(const LiveProcess& process, pid_t tid, std::uint64_t descriptor);

  /// This asks no file system, so it does not know a pipe that has a name.
  Kind kind_by_name() const;
  Kind kind() const;
  bool is_nonblocking() const;
  /// A socket with no borders between messages.
  bool is_stream() const;

  // Only a copy of the socket tells these, which needs Linux 5.6: pidfd_getfd(2).
  std::optional<std::uint64_t> low_water_mark();
  /// For SO_SNDTIMEO or SO_RCVTIMEO. Zero stands for none.
  std::optional<Duration> timeout(int option);

 private:
  std::string path(const char* folder) const;
  template <typename Value>
  std::optional<Value> socket_option(int option);

  const LiveProcess& process_;
  pid_t tid_;
  int descriptor_;
  std::string link_;
  std::optional<Descriptor> copy_;
};

}  // namespace stackshot
