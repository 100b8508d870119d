#pragma once

// How a live thread is read:
//
//   look - has not run -> its last sample
//        - waits -------> a copy as it sleeps
//        - runs --------> one stop, or under --no-stop one tick of a perf event
//
// Whatever that finds is kept. To try again for a better reading would favour the places that are easy to
// read.

#include <functional>
#include <memory>

#include "stackshot/capture/pause_totals.hpp"
#include "stackshot/capture/source.hpp"

namespace stackshot {

class PerfSource;
class Tracer;

class Camera final : public SnapshotSource {
 public:
  /// Throws where `no_stop` is not to be had, with the remedy.
  explicit Camera(bool no_stop);
  ~Camera() override;

  /// Calls `step` until it gives false, perhaps on another thread each time. A step must end soon after its
  /// last snapshot. When this returns, no thread is held.
  void repeat(const std::function<bool()>& step);
  /// Only from within such a step.
  void take(std::span<SnapshotRequest* const> requests) override;

  PauseTotals take_totals();
  /// Lets go of what only a window needs.
  void rest();

 private:
  SnapshotSource& source();
  void await_same_waits(std::span<SnapshotRequest* const> requests);
  void take_in_same_call(SnapshotRequest& request);

  StackCopier copier_;
  std::unique_ptr<Tracer> tracer_;
  std::unique_ptr<PerfSource> perf_;  // Null where threads are stopped.
};

}  // namespace stackshot
