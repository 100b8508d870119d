#pragma once

#include <sys/types.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "stackshot/process/live/procfs.hpp"
#include "stackshot/support/descriptor.hpp"

namespace stackshot {

/// Reads another process's memory through one of its threads. Gives the bytes read, or -1 with errno set.
ssize_t read_memory(pid_t tid, Address address, std::span<char> buffer);

std::string host_name();

/// False where /proc is missing or is another PID namespace's, so that our ids would name strangers in it.
bool procfs_is_ours();

/// One process, for as long as it lives. Once it has ended every read fails, even if its PID is used again.
class LiveProcess final : public ProcessView {
 public:
  /// Nothing where there is no such process in a procfs that is ours.
  static std::optional<LiveProcess> open(pid_t pid);

  pid_t pid() const override { return pid_; }
  pid_t own_id_of(pid_t tid) const override;
  uid_t owner() const override;
  std::vector<pid_t> threads() const override;
  std::vector<Mapping> mappings() const override;
  std::string program_path() const override;
  std::string auxiliary_vector() const override;
  Address initial_sp() const override;
  std::size_t read_some(Address address, std::span<char> buffer) const override;
  std::size_t read_each(std::span<const Read> reads) const override;
  std::string working_folder() const override;
  std::optional<WallTime> started() const override;
  std::vector<Descriptor> files_behind(const Mapping& mapping) const override;
  ReadingDoor door() const override;

  /// A file under the process's folder in procfs. On failure errno says why.
  Descriptor open_file(const std::string& name, int flags = 0) const;
  std::optional<std::string> read(const std::string& name) const;
  std::optional<std::string> link(const std::string& name) const;

  /// The way to a file that all threads share, such as `maps`: a leader that has exited no longer has them.
  std::string shared(const std::string& name) const;

  /// The lowest of those that are open.
  std::vector<int> descriptors(std::size_t most) const;
  std::vector<pid_t> children_of(pid_t tid) const;
  std::optional<TaskStat> stat() const;
  bool has_ended() const;

 private:
  LiveProcess(pid_t pid, Descriptor folder) : pid_(pid), folder_(std::move(folder)), live_thread_(pid) {}

  std::vector<int> numbers_in(const std::string& name, std::size_t most) const;
  /// False where no thread has memory any more.
  bool find_live_thread() const;
  /// Leaves the last one where the process has ended.
  void renew_door() const;

  pid_t pid_;
  Descriptor folder_;
  mutable pid_t live_thread_;
  mutable std::string last_program_;  // A stack may be read after its process has exited.
  mutable ReadingDoor last_door_;
  mutable Mapping first_mapping_;  // When that door was made.
};

}  // namespace stackshot
