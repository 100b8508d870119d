#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "stackshot/capture/snapshot.hpp"
#include "stackshot/process/process_view.hpp"

namespace stackshot::values {

/// A process's memory as it was when a snapshot was taken, as far as that can be had. The stack and the
/// constants are exact. All else is read now, from a thread that has run on, and counts as read later.
class Moment {
 public:
  /// Both outlive this object.
  Moment(const Snapshot& snapshot, const ProcessView& process) : snapshot_(snapshot), process_(process) {}

  const Snapshot& snapshot() const { return snapshot_; }

  /// The bytes outlive this object.
  void add_constants(Address start, std::string_view bytes) { constants_.emplace_back(start, bytes); }

  /// What follows is read for the frame with this address, which is its caller's stack pointer.
  void start_value(std::optional<Address> frame_address);
  /// Whether anything since start_value() was read later.
  bool was_late() const { return was_late_; }

  std::optional<std::string> bytes(Address address, std::size_t size);
  /// Up to the first zero, or `most` bytes.
  std::optional<std::string> c_string(Address address, std::size_t most);

 private:
  std::string_view exact_from(Address address) const;
  std::string read_later(Address address, std::size_t size);
  bool is_call_unfinished() const;

  const Snapshot& snapshot_;
  const ProcessView& process_;
  std::vector<std::pair<Address, std::string_view>> constants_;
  std::optional<Address> frame_address_;
  bool was_late_ = false;
};

}  // namespace stackshot::values
