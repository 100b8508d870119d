#pragma once

// One perf event on one thread, armed for one sample at a time: perf_event_open(2). The kernel takes the
// sample inside an interrupt, so the thread gets no signal and none of its calls can tell.

#include <sys/types.h>

#include <memory>
#include <optional>
#include <vector>

#include "stackshot/capture/snapshot.hpp"
#include "stackshot/support/descriptor.hpp"

struct perf_event_mmap_page;

namespace stackshot {

enum class PerfAccess : std::uint8_t {
  none,
  user_only,  // A tick that finds the thread in the kernel is dropped, as at perf_event_paranoid 2.
  kernel_too,
};

PerfAccess perf_access();
/// Throws where there is none, with the remedy.
void check_perf_access();

/// A thread's user registers and the top of its stack, of one moment.
struct Glimpse {
  arch::Registers registers;
  MemoryCopy stack;
  bool in_kernel = false;
  bool follows_dropped_tick = false;  // Or the first tick was very late.
};

class PerfEvent {
 public:
  enum class Kind : std::uint8_t {
    ticks,   // Of the thread's time on a processor.
    faults,  // The end of each page fault of its own code.
  };

  /// Longer than a tick is late, so that one which comes after two periods is not the first.
  static constexpr Duration kShortestPeriod = std::chrono::microseconds(40);
  static constexpr Duration kLongestPeriod = std::chrono::microseconds(70);
  /// A record's size has 16 bits. The rest is for the registers, and a notice of throttling.
  static constexpr std::uint32_t kStackBytes = (64 << 10) - 512;

  /// On failure errno says why.
  static std::shared_ptr<PerfEvent> open(pid_t tid, Kind kind);
  PerfEvent(Descriptor event, perf_event_mmap_page* ring, Kind kind)
      : event_(std::move(event)), ring_(ring), kind_(kind) {}
  PerfEvent(const PerfEvent&) = delete;
  ~PerfEvent();

  /// Does all that can be done before the moment.
  void prepare();
  /// It disarms itself at the first sample, even if we are suspended by then.
  void arm();
  void disarm();
  /// Whether the thread has had no processor since the arming. To ask seldom interrupts it.
  bool has_not_run() const;
  /// Polls as readable once there is a sample.
  int descriptor() const { return event_.get(); }
  bool has_record() const;
  /// Nothing where no sample has come, or it is not of 64-bit code.
  std::optional<Glimpse> take();
  /// Whether the thread has run past its first tick with no sample. To ask interrupts it.
  bool has_dropped_tick() const;

 private:
  /// The thread's time on a processor since the arming.
  Duration time_run() const;
  std::string ring_bytes(std::uint64_t position, std::size_t size) const;
  std::optional<Glimpse> read_sample(std::uint64_t position, std::uint16_t flags) const;

  Descriptor event_;
  perf_event_mmap_page* ring_;
  Kind kind_;
  Duration period_{};
  std::uint32_t updates_at_arming_ = 0;
  bool is_allowed_one_ = false;  // The kernel still has our leave for one sample.
  bool is_reused_ = false;       // That leave is from an earlier arming.
};

/// Keeps the events of the threads that were last looked at. Their buffers count as locked memory, of which
/// an ordinary user has little, and shares it with the target.
class PerfEventPool {
 public:
  /// The event that `handle` names, or a new one. Null where none can be had while the others are in use.
  std::shared_ptr<PerfEvent> get(std::weak_ptr<PerfEvent>& handle, pid_t tid, PerfEvent::Kind kind);
  void close_unused_since(Time moment);

 private:
  struct Entry {
    std::shared_ptr<PerfEvent> event;
    Time used;
  };

  std::vector<Entry> entries_;
};

}  // namespace stackshot
