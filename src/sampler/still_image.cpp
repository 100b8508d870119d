#include "stackshot/sampler/still_image.hpp"
#include "stackshot/arch/stub.hpp"

#include <algorithm>
#include <list>

#include "stackshot/sampler/thread_sampler.hpp"
#include "stackshot/symbols/symbolizer.hpp"

namespace stackshot {
namespace {

constexpr Address kFirstPiece = Address{64} << 10;
/// A lone instant stands for no time. This is that of a live dump.
constexpr double kWeight = 1e-3;

class FrozenProcess final : public SampledProcess {
 public:
  FrozenProcess(StillProcess& still, SharedReaders& shared)
      : SampledProcess(std::move(still.view), shared),
        identity_(std::make_shared<Process>(std::move(still.identity))) {
    space().refresh_while_still(moment_);
  }

  Time moment() const { return moment_; }

  const std::shared_ptr<const Process>& identity() override { return identity_; }

 private:
  std::shared_ptr<const Process> identity_;
  Time moment_ = Clock::now();
};

/// Copies only what the walk asks for. That covers an alternate stack, a stack pointer that has run into a
/// guard page, and a coroutine's stack in a heap of any size.
class StillSource final : public SnapshotSource {
 public:
  StillSource(FrozenProcess& process, const StillThread& thread, Unwinder& unwinder)
      : process_(&process), thread_(&thread), unwinder_(&unwinder) {}

  void take(std::span<SnapshotRequest* const> requests) override {
    for (SnapshotRequest* request : requests) {
      Snapshot& snapshot = request->snapshot = thread_->snapshot;
      snapshot.taken = process_->moment();
      copy_stack(snapshot);
      if (const auto stub = arch::stub_frame_of(snapshot.registers, snapshot.from(snapshot.registers.sp())))
        snapshot.call = stub->work.call;
      process_->copy(thread_->tid, snapshot);
      request->outcome = SnapshotRequest::Outcome::taken;
    }
  }

 private:
  /// False where none of it is in the core.
  bool add_piece(Snapshot& snapshot, Address start, Address size) const {
    std::string bytes(size, '\0');
    bytes.resize(process_->view().read_some(start, bytes));
    if (bytes.empty()) return false;
    // A piece that goes on from another joins it, for the readers that want a frame in one run of bytes.
    const auto before = std::ranges::find(snapshot.stacks, start, &MemoryCopy::end);
    (before != snapshot.stacks.end() ? *before : snapshot.stacks.emplace_back(MemoryCopy{start})).bytes +=
        bytes;
    return true;
  }

  void copy_stack(Snapshot& snapshot) const {
    const Address sp = snapshot.registers.sp();
    if (!add_piece(snapshot, sp - arch::kRedZone, kFirstPiece)) add_piece(snapshot, sp, kFirstPiece);
    for (Address size = kFirstPiece; size < kMostStackBytes; size *= 2) {
      const auto lacked = unwinder_->walk(snapshot, process_->space(), process_->initial_sp()).lacked_memory;
      if (!lacked) return;
      const auto near = std::ranges::find_if(snapshot.stacks, [&](const MemoryCopy& copy) {
        return *lacked + sizeof(Address) - copy.end() < size;
      });
      const bool has_grown = near != snapshot.stacks.end() && add_piece(snapshot, near->end(), size);
      if (!has_grown && !add_piece(snapshot, *lacked - *lacked % arch::kPageSize, size)) return;
    }
  }

  FrozenProcess* process_;
  const StillThread* thread_;
  Unwinder* unwinder_;
};

}  // namespace

Recording record_still_processes(std::vector<StillProcess> processes, const SymbolOptions& symbols,
                                 Remarks remarks) {
  Symbolizer symbolizer(symbols);
  SharedReaders shared{.runtime_finders = symbolizer.runtime_finders(),
                       .remarks = std::move(remarks),
                       .unwinder = Unwinder(symbols)};
  StackPool pool;
  RawWindow window;
  window.facts = {.duration = kWeight, .rate = 1 / kWeight};
  window.instants.push_back({.weight = kWeight});
  std::list<FrozenProcess> frozen;
  for (StillProcess& still : processes) {
    FrozenProcess& process = frozen.emplace_back(still, shared);
    window.targets.push_back(process.identity());
    if (const auto dumped = process.view().dumped())
      window.facts.started = std::chrono::duration<double>(dumped->time_since_epoch()).count();
    for (const StillThread& given : still.threads) {
      StillSource source(process, given, shared.unwinder);
      SampledThread thread(process, given.tid);
      SampledThread* const one = &thread;
      ThreadSampler(source, shared.unwinder, pool).sample({&one, 1});
      window.instants[0].samples.push_back(std::make_shared<RawSample>(*thread.last));
    }
  }
  window.remarks = shared.remarks;
  return make_recording(window, symbolizer);
}

}  // namespace stackshot
