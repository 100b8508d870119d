#pragma once

#include <memory_resource>
#include <optional>
#include <string_view>
#include <vector>

#include "stackshot/capture/snapshot.hpp"
#include "stackshot/process/process_view.hpp"

namespace stackshot {

/// What one pass over a runtime's memory has read. The next pass for that thread will want much the same.
class Footprint {
 public:
  /// Joins neighbours into few ranges. Best called while no thread is paused.
  void settle();

 private:
  friend class BulkReader;
  std::vector<AddressRange> touched_;
  std::vector<AddressRange> settled_;
};

/// Follows pointers through a process with few system calls: one for the last pass's footprint, and one for
/// each page beyond it. A pass that reads too much gets nothing more, which ends a walk through damaged
/// memory.
class BulkReader {
 public:
  explicit BulkReader(const ProcessView& process);

  /// Begins a pass, and ends the life of the last one's bytes. The arguments outlive the pass. The
  /// snapshot's stack is read from there.
  void start(Footprint& footprint, const Snapshot* snapshot = nullptr);
  /// Counts from 1.
  std::uint64_t pass() const { return pass_; }

  /// Empty unless all of it can be read.
  std::string_view bytes(Address address, std::size_t size);

  template <typename Value>
  std::optional<Value> value(Address address) {
    return value_at<Value>(bytes(address, sizeof(Value)), 0);
  }
  /// Null where it cannot be read.
  Address pointer(Address address) { return value<Address>(address).value_or(0); }

 private:
  struct Part {
    Address start = 0;
    std::string_view bytes;

    Address end() const { return start + bytes.size(); }
  };

  std::span<char> room(std::size_t size);
  std::string_view held(Address address, std::size_t size) const;
  void fetch_pages(Address address, std::size_t size);

  const ProcessView* process_;
  Footprint* footprint_ = nullptr;
  const Snapshot* snapshot_ = nullptr;
  std::vector<char> ready_;  // Ours already, so that a paused thread waits for no page fault.
  std::pmr::monotonic_buffer_resource arena_;
  std::vector<ProcessView::Read> reads_;
  std::vector<Part> parts_;  // In order of both start and end.
  std::size_t work_ = 0;
  std::uint64_t pass_ = 0;
};

}  // namespace stackshot
