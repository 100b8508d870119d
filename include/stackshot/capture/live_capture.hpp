#pragma once

#include <functional>
#include <memory>

#include "stackshot/capture/pause_totals.hpp"
#include "stackshot/capture/source.hpp"

namespace stackshot {

enum class Stops : std::uint8_t { where_safe, never };

/// The sources for live threads, put together.
class LiveCapture {
 public:
  explicit LiveCapture(Stops stops);
  ~LiveCapture();

  /// It works only from within a step of repeat().
  SnapshotSource& source();
  /// Calls `step` until it gives false, perhaps on another thread each time. A step must end soon after its
  /// last snapshot. When this returns, no thread is held.
  void repeat(const std::function<bool()>& step);

  PauseTotals take_totals();
  /// Closes the perf events that have not been needed since then.
  void close_unused_since(Time moment);

 private:
  struct Sources;
  std::unique_ptr<Sources> sources_;
};

}  // namespace stackshot
