#include "stackshot/capture/perf/perf_source.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/syscall.h>

#include <algorithm>
#include <thread>

#include "stackshot/arch/perf_registers.hpp"
#include "stackshot/arch/syscalls.hpp"
#include "stackshot/capture/look.hpp"
#include "stackshot/capture/perf/perf_memory.hpp"
#include "stackshot/capture/perf/side_readings.hpp"
#include "stackshot/capture/still_copy.hpp"
#include "stackshot/capture/waiting/thread_probe.hpp"
#include "stackshot/process/live/calls.hpp"

namespace stackshot {
namespace {

using namespace std::chrono_literals;
using Outcome = SnapshotRequest::Outcome;
using Care = Snapshot::Care;

/// By then the first tick has come, or was dropped.
constexpr Duration kFirstNap = 2 * PerfEvent::kLongestPeriod + 10us;
constexpr Duration kLongestNap = 2ms;
/// A thread that falls asleep before its tick may be in a short cycle.
constexpr Duration kLongestSleep = 500us;
/// One that is ready to run gets its tick once it has a processor, which on a crowded machine takes a while.
constexpr Duration kLongestWatch = 2s;
/// Enough to clear a huge page.
constexpr Duration kLongestFault = 300us;
/// A thread that makes short calls is soon in another, and a random one.
constexpr int kMostSearches = 32;
/// On a crowded machine each search waits for a processor, and other instants are due.
constexpr int kFewestSearches = 4;
constexpr Duration kLongestSearch = 5ms;
constexpr std::size_t kMostObjects = 64;
constexpr int kMostRearmings = 3;
constexpr Duration kLifeOfUnusedEvent = 5s;

/// glibc gives the kernel a list head that lies just above each thread's stack: get_robust_list(2).
Address top_of_stack(const ThreadProbe& probe, const TaskStat& stat) {
  Address head = 0;
  std::size_t size = 0;
  if (probe.is_leader()) return stat.initial_sp;
  ::syscall(SYS_get_robust_list, probe.tid(), &head, &size);
  return head;
}

bool is_counted_transfer(const arch::Syscall& call) {
  return arch::is_counted_write(call) || call.number == SYS_read || call.number == SYS_readv ||
         call.number == SYS_pread64 || call.number == SYS_pwrite64;
}

Snapshot snapshot_of(Glimpse glimpse) {
  Snapshot snapshot{.taken = Clock::now(), .registers = glimpse.registers, .care = Care::glimpsed};
  if (!glimpse.stack.bytes.empty()) snapshot.stacks.push_back(std::move(glimpse.stack));
  return snapshot;
}

/// A descriptor may have been closed and used again since the tick, unless it meant the same the last time.
void name_lasting_object(CapturedThread& thread, Snapshot& snapshot) {
  const auto descriptor = arch::operands_of(*snapshot.call).descriptor;
  if (!descriptor) return;
  std::string object = CallInspector(thread.probe->process(), thread.tid, *snapshot.call).object();
  if (thread.perf->objects.size() > kMostObjects) thread.perf->objects.clear();
  if (std::exchange(thread.perf->objects[*descriptor], object) != object || object.empty()) return;
  snapshot.object = std::move(object);
  snapshot.bytes_asked = arch::operands_of(*snapshot.call).bytes;
}

bool find_call(const CapturedThread& thread, Snapshot& snapshot, bool is_long) {
  return thread.reader->find_call(snapshot, is_long, thread.perf->last_tick);
}

/// Whether an address of code in the earlier copy of a stack has been overwritten by the later.
bool has_made_another_call(const Snapshot& earlier, const MemoryCopy& later, const MemoryLayout& layout) {
  const std::string_view then = earlier.from(later.start);
  for (std::size_t at = 0; const auto word = value_at<Address>(then, at); at += sizeof(Address)) {
    if (value_at<Address>(later.bytes, at).value_or(*word) == *word) continue;
    const auto mapping = std::ranges::upper_bound(layout.mappings, *word, {},
                                                  [](const Mapping& one) { return one.range.end; });
    if (mapping != layout.mappings.end() && mapping->executable && mapping->range.contains(*word))
      return true;
  }
  return false;
}

void poll_for(std::span<pollfd> events, Duration time) {
  const timespec timeout = to_timespec(time);
  ::ppoll(events.data(), events.size(), &timeout, nullptr);
}

}  // namespace

struct PerfSource::Watch {
  SnapshotRequest* request = nullptr;
  std::shared_ptr<PerfEvent> ticks;
  TaskStat stat;
  SideReadings beside;
  ThreadCounters counters;
  std::optional<long> transfers;
  std::optional<Snapshot> waking;  // Its stack, where it had no processor at the arming.
  Time armed;
  int rearmings = 0;

  CapturedThread& thread() const { return *request->thread; }
  std::uint64_t page_faults_now() const { return thread().probe->stat().value_or(stat).page_faults; }
};

void PerfSource::take(std::span<SnapshotRequest* const> requests) {
  events_.close_unused_since(Clock::now() - kLifeOfUnusedEvent);
  std::vector<Watch> watches;
  for (SnapshotRequest* request : requests) {
    // What is read before and after a tick must be read close to it.
    const bool goes_alone = SideReadings::are_needed(*request->thread);
    if (goes_alone) await(watches);
    auto watch = start(*request);
    if (request->outcome == Outcome::unarmed && !watches.empty()) {
      await(watches);  // That frees their buffers.
      watch = start(*request);
    }
    if (watch) watches.push_back(std::move(*watch));
    if (goes_alone) await(watches);
  }
  await(watches);
}

bool PerfSource::look(SnapshotRequest& request) {
  if (look_finds_running(*copier_, request)) return true;
  if (request.look && request.look->call) request.thread->perf->waits.insert(request.look->call->number);
  return false;
}

std::optional<PerfSource::Watch> PerfSource::start(SnapshotRequest& request) {
  CapturedThread& thread = *request.thread;
  request.outcome = Outcome::refused;
  if (request.want == SnapshotRequest::Want::all_registers) return std::nullopt;
  if (!thread.perf) thread.perf = std::make_shared<PerfMemory>();
  PerfMemory& memory = *thread.perf;
  // A thread that only ever waits gets no event.
  if (memory.ticks.expired() && !look(request)) return std::nullopt;

  auto ticks = events_.get(memory.ticks, thread.tid, PerfEvent::Kind::ticks);
  auto stat = thread.probe->stat();
  request.outcome = !stat || stat->is_dying ? Outcome::gone : Outcome::unarmed;
  if (request.outcome == Outcome::gone || !ticks) return std::nullopt;
  // After an exec the stack is elsewhere.
  if (std::exchange(memory.initial_sp, stat->initial_sp) != stat->initial_sp || memory.last_sp == 0)
    memory.last_sp = top_of_stack(*thread.probe, *stat);
  thread.reader->expect_stack_at(memory.last_sp);

  Watch watch{&request, std::move(ticks), std::move(*stat), SideReadings(*copier_, thread)};
  return arm(watch) ? std::optional(std::move(watch)) : std::nullopt;
}

bool PerfSource::arm(Watch& watch) {
  const CapturedThread& thread = watch.thread();
  watch.ticks->prepare();
  if (perf_access() == PerfAccess::kernel_too) watch.transfers = thread.probe->transfers_finished();
  watch.beside.read_before();
  if (!look(*watch.request)) return false;
  watch.ticks->arm();
  watch.armed = Clock::now();
  watch.counters = counters_of(watch.stat, watch.request->scheduling);
  watch.waking.reset();
  if (!thread.perf->waits.empty() && watch.ticks->has_not_run())
    watch.waking = copy_running_stack(*copier_, thread);
  return true;
}

// A thread that has been woken is in its call until it has a processor, and has left it by its first tick.
// One that merely lost its processor in a call goes on from a random point, so there the tick decides.
std::optional<Snapshot> PerfSource::in_waking_call(Watch& watch) {
  auto snapshot = std::exchange(watch.waking, std::nullopt);
  if (!snapshot || !find_call(watch.thread(), *snapshot, /*is_long=*/false)) return std::nullopt;
  return !snapshot->call || watch.thread().perf->waits.contains(snapshot->call->number) ? snapshot
                                                                                        : std::nullopt;
}

void PerfSource::await(std::vector<Watch>& watches) {
  const auto is_elsewhere = [](const Watch& watch) { return watch.stat.processor != ::sched_getcpu(); };
  const auto has_record = [](const Watch& watch) { return watch.ticks->has_record(); };
  for (Duration nap = kFirstNap; !watches.empty(); nap = std::min(2 * nap, kLongestNap)) {
    if (nap == kFirstNap && std::ranges::all_of(watches, is_elsewhere)) {
      // To sleep could lose us the processor until the thread is somewhere else.
      while (!std::ranges::all_of(watches, has_record) && Clock::now() < watches.back().armed + nap) {
      }
    } else {
      std::vector<pollfd> events;
      events.reserve(watches.size());
      for (const Watch& watch : watches) events.push_back({watch.ticks->descriptor(), POLLIN, 0});
      poll_for(events, nap);
    }
    std::erase_if(watches, [&](Watch& watch) { return settle(watch); });
  }
}

bool PerfSource::settle(Watch& watch) {
  std::optional<Snapshot> snapshot;
  if (watch.ticks->has_dropped_tick()) snapshot = without_tick(watch);
  if (auto glimpse = snapshot ? std::nullopt : watch.ticks->take()) {
    watch.beside.read_after();
    if (watch.waking || perf_access() == PerfAccess::user_only)
      watch.thread().perf->last_tick = snapshot_of(*glimpse);
    // A tick inside the kernel shows the call for certain.
    auto waking = glimpse->in_kernel ? std::nullopt : in_waking_call(watch);
    // One that is then found above that call may have left it long ago, for a loop that calls nothing.
    const bool was_in_call =
        waking && (glimpse->registers.sp() <= waking->registers.sp() || glimpse->follows_dropped_tick ||
                   has_made_another_call(*waking, glimpse->stack, watch.thread().bounds.layout()));
    snapshot = was_in_call ? std::move(waking) : after_tick(watch, std::move(*glimpse));
  }
  const auto activity = snapshot ? std::nullopt : watch.thread().probe->activity();
  if (activity && !activity->running) {
    snapshot = in_waking_call(watch);
    if (snapshot) watch.ticks->disarm();
  }
  if (snapshot) return finish(watch, std::move(*snapshot));

  const Duration waited = Clock::now() - watch.armed;
  if (activity && waited < (activity->running ? kLongestWatch : kLongestSleep)) return false;
  watch.ticks->disarm();
  watch.request->outcome = !activity ? Outcome::gone : activity->running ? Outcome::stuck : Outcome::outrun;
  return true;
}

Snapshot PerfSource::after_tick(Watch& watch, Glimpse glimpse) {
  CapturedThread& thread = watch.thread();
  const bool in_kernel = glimpse.in_kernel;
  // A tick can also be late, which must not be blamed on a thread that has no time in the kernel.
  const bool was_in_kernel = glimpse.follows_dropped_tick && watch.stat.kernel_ticks > 0;
  Snapshot snapshot = snapshot_of(std::move(glimpse));
  thread.perf->last_sp = snapshot.registers.sp();
  if (was_in_kernel) {
    // After a fault the thread goes on where it was.
    snapshot.in_page_fault = watch.page_faults_now() > watch.stat.page_faults;
    auto call = snapshot.in_page_fault ? std::nullopt : in_next_call(watch);
    return std::move(call ? *call : snapshot);
  }
  if (!in_kernel) return snapshot;

  const std::string code =
      thread.probe->process().memory(snapshot.registers.pc() - arch::kSyscallReach, arch::kSyscallReach);
  snapshot.in_page_fault = !arch::entered_by_syscall(code, snapshot.registers);
  if (!snapshot.in_page_fault) snapshot.call = arch::syscall_ending(code, snapshot.registers);
  if (!snapshot.call) return snapshot;
  if (auto whole = in_same_transfer(watch, snapshot)) return std::move(*whole);
  name_lasting_object(thread, snapshot);
  return snapshot;
}

// The only proof that a running thread's memory is as it was at the tick: it has not left its call since.
std::optional<Snapshot> PerfSource::in_same_transfer(const Watch& watch, const Snapshot& glimpsed) {
  if (!watch.transfers || !is_counted_transfer(*glimpsed.call)) return std::nullopt;
  const CapturedThread& thread = watch.thread();
  Snapshot snapshot{.taken = Clock::now(), .registers = glimpsed.registers, .call = glimpsed.call};
  copier_->prepare(thread.bounds);
  if (!copy_still_thread(*copier_, thread, snapshot) || thread.probe->transfers_finished() != watch.transfers)
    return std::nullopt;
  copier_->fill(snapshot);
  // A call that fails at once is not counted. The caller's next call then shows in the first words.
  const auto first_words = [](const Snapshot& one) { return one.from(one.registers.sp()).substr(0, 64); };
  return first_words(snapshot) == first_words(glimpsed) ? std::optional(std::move(snapshot)) : std::nullopt;
}

std::optional<Snapshot> PerfSource::without_tick(Watch& watch) {
  CapturedThread& thread = watch.thread();
  Snapshot snapshot = copy_running_stack(*copier_, thread);
  if (watch.ticks->has_record()) return std::nullopt;
  watch.beside.read_after();
  watch.ticks->disarm();
  const std::uint64_t faults = watch.page_faults_now();
  if (std::exchange(thread.perf->page_faults, faults) != faults) {
    if (auto fault = at_next_fault(watch)) return fault;
  }
  if (find_call(thread, snapshot, /*is_long=*/true)) return snapshot;
  auto next = in_next_call(watch);
  return next ? std::move(next) : std::move(snapshot);
}

std::optional<Snapshot> PerfSource::at_next_fault(Watch& watch) {
  CapturedThread& thread = watch.thread();
  const auto faults = events_.get(thread.perf->faults, thread.tid, PerfEvent::Kind::faults);
  if (!faults) return std::nullopt;
  faults->prepare();
  faults->arm();
  pollfd event{faults->descriptor(), POLLIN, 0};
  poll_for({&event, 1}, kLongestFault);
  faults->disarm();
  auto glimpse = faults->take();
  if (!glimpse) return std::nullopt;
  watch.beside.read_after();
  Snapshot snapshot = snapshot_of(std::move(*glimpse));
  snapshot.in_page_fault = true;
  return snapshot;
}

std::optional<Snapshot> PerfSource::in_next_call(Watch& watch) {
  const Time deadline = Clock::now() + kLongestSearch;
  for (int search = 0; search < kMostSearches && (search < kFewestSearches || Clock::now() < deadline);
       ++search) {
    Watch later = watch;
    later.beside.read_before();
    Snapshot snapshot = copy_running_stack(*copier_, watch.thread());
    later.beside.read_after();
    if (find_call(watch.thread(), snapshot, /*is_long=*/false)) {
      watch = std::move(later);
      return snapshot;
    }
    // The thread may need our processor to get anywhere.
    std::this_thread::sleep_for(PerfEvent::kShortestPeriod);
  }
  return std::nullopt;
}

bool PerfSource::finish(Watch& watch, Snapshot snapshot) {
  // A thread that has no processor stays where it is. The kernel counts that time only as it ends.
  const Duration queued = watch.thread().probe->scheduling().value_or(Scheduling()).queued;
  watch.request->held = std::clamp(queued - watch.counters.queued, Duration(), Clock::now() - watch.armed);
  if (!snapshot.was_still()) {
    watch.beside.complete();
    if (watch.beside.are_too_far_apart_for_script() && watch.rearmings++ < kMostRearmings) return !arm(watch);
    watch.beside.move_into(snapshot);
  }
  snapshot.thread_name = std::move(watch.stat.name);
  snapshot.counters = watch.counters;
  watch.request->snapshot = std::move(snapshot);
  watch.request->outcome = Outcome::taken;
  return true;
}

}  // namespace stackshot
