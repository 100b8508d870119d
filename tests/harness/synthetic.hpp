#pragma once

// Recordings written out by a test, where the expected numbers must be exact.

#include <optional>
#include <string>
#include <string_view>

#include "stackshot/recording/builder.hpp"

namespace stackshot::test {

/// A stack is written from the outside in, with " ; " between frames:
///
///     main@main.cpp:10 ; refine@mesh.cpp:88 ; malloc!libc.so.6
///
/// A frame is FUNCTION[@FILE:LINE][!MODULE][^ADDRESS], with the address in hex. An empty FUNCTION has no
/// symbol, and a leading ~ marks it as inlined. A relative FILE is under /src, a relative MODULE is under
/// /usr/lib, and the default module is the program, /src/app.
///
/// Each thread's samples take the instants of its window in turn, from the first.
class Synthetic {
 public:
  /// Starts with a window of 10 Hz, the process "app" with pid 100, and its main thread.
  Synthetic();

  /// Starts another window, as another file would. A process must follow.
  Synthetic& window(double rate, double started = 0);
  /// Starts a process and its main thread.
  Synthetic& process(const std::string& command, int pid, std::optional<int> rank = std::nullopt,
                     int parent_pid = 1);
  Synthetic& thread(const std::string& name);

  Synthetic& running(int count, std::string_view stack);
  Synthetic& blocked(int count, std::string_view stack, const std::string& syscall,
                     std::optional<int> waits_for = std::nullopt);
  Synthetic& ending(int count, std::string_view stack, StackEnd end, const std::string& reason);
  Synthetic& source(const std::string& file, std::uint32_t line, const std::string& text);

  Recording build() const;
  /// Saves build(), and gives the path.
  std::string save(const std::string& path) const;

 private:
  Id add_frame(std::string_view text, bool is_call);
  Synthetic& add_samples(int count, std::string_view frames, Stack stack, Sample sample);

  RecordingBuilder builder_;
  std::uint32_t next_instant_ = 0;
};

/// Adds the kernel's count of processor time, as the samples would have it.
Recording with_usage(Recording recording);

}  // namespace stackshot::test
