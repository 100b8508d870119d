#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "stackshot/process/core/mapped_file.hpp"
#include "stackshot/process/process_view.hpp"

namespace stackshot {

/// A process in a core file. What the core leaves out, since it was a file's, is read from that file.
class CoreProcess final : public ProcessView {
 public:
  /// Throws where the file is no core. The places are absolute paths.
  CoreProcess(const std::string& path, FilePlaces places);

  pid_t pid() const override { return core_.notes().pid; }
  pid_t own_id_of(pid_t tid) const override;
  uid_t owner() const override { return core_.notes().owner; }
  std::vector<pid_t> threads() const override;
  std::vector<Mapping> mappings() const override { return mappings_; }
  std::string program_path() const override { return program_; }
  std::string auxiliary_vector() const override { return core_.notes().auxiliary_vector; }
  Address initial_sp() const override { return initial_sp_; }
  std::optional<WallTime> dumped() const override;
  std::size_t read_some(Address address, std::span<char> buffer) const override;
  std::vector<Descriptor> files_behind(const Mapping& mapping) const override;
  ReadingDoor door() const override { return door_; }

  const CoreFile& core() const { return core_; }
  const std::string& path() const { return path_; }
  std::vector<std::string> arguments() const;
  std::vector<std::string> environment() const;
  /// A sentence for each file that is missing or in doubt, by its path in the mappings.
  const std::map<std::string, std::string>& problems() const { return problems_; }

 private:
  void add_files();
  void add_anonymous_memory();
  void find_own_ids();
  Address find_initial_sp() const;
  PiecewiseFile open_behind(const Mapping& mapping) const;
  std::size_t read_from_file(Address address, std::span<char> buffer) const;
  std::vector<std::string> strings_at(Address list) const;

  CoreFile core_;
  std::string path_;
  FilePlaces places_;
  ReadingDoor door_;
  mutable PiecewiseFile last_read_;
  std::vector<Mapping> mappings_;
  std::map<std::pair<dev_t, ino_t>, std::string> found_;  // Paths and not descriptors, which would run out.
  std::map<std::string, std::string> problems_;
  std::map<pid_t, pid_t> own_ids_;
  std::string program_;
  Address initial_sp_ = 0;
};

}  // namespace stackshot
