#pragma once

#include <sys/types.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "stackshot/support/bytes.hpp"
#include "stackshot/support/descriptor.hpp"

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

  /// Fills as much of the buffer's start as can be read, and gives that size.
  virtual std::size_t read_some(Address address, std::span<char> buffer) const = 0;
  /// Files that may be the one behind a mapping, beside the one at its path. The caller must check each.
  virtual std::vector<Descriptor> files_behind(const Mapping& mapping) const = 0;
  /// The folder that the process's paths count from, where that is not our own root.
  virtual Descriptor foreign_root() const = 0;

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
