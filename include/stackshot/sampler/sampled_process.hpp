#pragma once

#include <memory>
#include <optional>

#include "stackshot/capture/source.hpp"
#include "stackshot/runtimes/runtimes.hpp"
#include "stackshot/sampler/cycle.hpp"
#include "stackshot/sampler/raw_window.hpp"
#include "stackshot/unwind/call_tracker.hpp"

namespace stackshot {

/// What the processes of one recording share.
struct SharedReaders {
  std::vector<RuntimeFinder> runtime_finders;
  ModuleFinder modules;
  Remarks remarks;
  Unwinder unwinder;
};

/// A process, live or in a core, with what has been learned of its code.
class SampledProcess : public StillReader {
 public:
  SampledProcess(std::unique_ptr<ProcessView> view, SharedReaders& shared)
      : view_(std::move(view)),
        space_(*view_, shared.modules, shared.remarks),
        runtimes_(space_, shared.runtime_finders) {}
  SampledProcess(const SampledProcess&) = delete;
  virtual ~SampledProcess() = default;

  const ProcessView& view() const { return *view_; }
  AddressSpace& space() { return space_; }
  Runtimes& runtimes() { return runtimes_; }

  virtual const std::shared_ptr<const Process>& identity() = 0;
  virtual Address initial_sp() { return view_->initial_sp(); }
  /// A better name for what a system call acts on, where there is one.
  virtual std::string name_object(const std::string& object) { return object; }

  void before_copy(Address /*sp*/, Time /*moment*/) override {}
  bool wants_vector_registers() const override { return runtimes_.wants_vector_registers(); }
  bool needs_copy(const Snapshot& snapshot) const override { return runtimes_.needs_copy(snapshot); }
  void copy(pid_t tid, Snapshot& snapshot) override { runtimes_.copy(tid, snapshot); }

 private:
  std::unique_ptr<ProcessView> view_;
  AddressSpace space_;
  Runtimes runtimes_;
};

struct SampledThread {
  SampledThread(SampledProcess& owner, pid_t tid)
      : process(owner), captured{tid, StackBounds(owner.space().layout()), &owner} {}

  SampledProcess& process;
  CapturedThread captured;
  CallTracker calls;
  Cycle cycle;

  std::optional<RawSample> last;  // Nothing where the last look gave no sample.
  SnapshotRequest::Outcome outcome = SnapshotRequest::Outcome::taken;  // Of that look.
  bool last_still_holds = false;                                       // Unless the thread runs.
  bool was_stopped = false;                                            // By us, at that look.
  Duration held{};  // How long that look had to wait for the thread, which stayed where it was.

  /// The wait that `last` was read from. While it is the same, so is the stack.
  struct Wait {
    Address pc = 0;
    AddressRange stack;
    arch::Syscall call;
    std::size_t hash = 0;
    bool was_stopped = false;                // By us, for its registers.
    std::optional<std::uint64_t> last_turn;  // On a processor, after which it may be another wait.
  };
  std::optional<Wait> wait;

  bool ran() const { return outcome != SnapshotRequest::Outcome::unchanged; }
  bool is_gone() const {
    return outcome == SnapshotRequest::Outcome::gone || outcome == SnapshotRequest::Outcome::lost;
  }
};

}  // namespace stackshot
