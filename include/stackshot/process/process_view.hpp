#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "stackshot/support/bytes.hpp"
#include "stackshot/support/reading_door.hpp"

namespace stackshot {

struct Mapping {
  AddressRange range;
  bool executable = false;
  std::uint64_t offset = 0;
  dev_t device = 0;
  ino_t inode = 0;
  std::string path;  // Without " (deleted)". Empty for anonymous memory.

  bool operator==(const Mapping&) const = default;
};

/// What can be asked of a process, whether it lives or is in a core file. Nothing here disturbs it.
class ProcessView {
 public:
  using WallTime = std::chrono::system_clock::time_point;

  struct Read {
    Address address = 0;
    std::span<char> buffer;
  };

  virtual ~ProcessView() = default;

  virtual pid_t pid() const = 0;
  /// The id that the process or a thread has in its own PID namespace, which is the one that it writes down.
  virtual pid_t own_id_of(pid_t tid) const = 0;
  virtual uid_t owner() const = 0;
  virtual std::vector<pid_t> threads() const = 0;
  /// The readable or executable ones, in order of address.
  virtual std::vector<Mapping> mappings() const = 0;
  virtual std::string program_path() const = 0;
  virtual std::string auxiliary_vector() const = 0;
  /// The stack pointer that the program started with, or 0. No frame lies outside it.
  virtual Address initial_sp() const = 0;
  /// Where its relative paths count from, or empty where that is unknown.
  virtual std::string working_folder() const { return {}; }
  /// When a live process started. A file that is older was not written by it.
  virtual std::optional<WallTime> started() const { return std::nullopt; }
  /// When a core was written.
  virtual std::optional<WallTime> dumped() const { return std::nullopt; }
  /// Its memory cannot change.
  bool is_still() const { return dumped().has_value(); }

  /// Fills as much of the buffer's start as can be read, and gives that size.
  virtual std::size_t read_some(Address address, std::span<char> buffer) const = 0;
  /// Fills the buffers in order, in few system calls. Gives how many are whole before the first that is not.
  virtual std::size_t read_each(std::span<const Read> reads) const {
    std::size_t whole = 0;
    while (whole < reads.size() &&
           read_some(reads[whole].address, reads[whole].buffer) == reads[whole].buffer.size())
      ++whole;
    return whole;
  }
  /// Files that may be the one behind a mapping, beside the one at its path. The caller must check each.
  virtual std::vector<Descriptor> files_behind(const Mapping& mapping) const = 0;
  /// The way to the files that it names: in its own root, and with its own rights.
  virtual ReadingDoor door() const { return {}; }

  /// Empty unless all of it can be read.
  std::string memory(Address address, std::size_t size) const {
    std::string bytes(size, '\0');
    return read_some(address, bytes) == size ? bytes : std::string();
  }

  template <typename Value>
  std::optional<Value> value(Address address) const {
    return value_at<Value>(memory(address, sizeof(Value)), 0);
  }

 protected:
  ProcessView() = default;
  ProcessView(ProcessView&&) = default;
  ProcessView& operator=(ProcessView&&) = default;
};

}  // namespace stackshot
