#include "stackshot/capture/perf/perf_event.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <random>

#include "stackshot/arch/perf_registers.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kRingBytes = std::size_t{64} << 10;
constexpr std::size_t kMostEvents = 128;

bool kernel_drops_ticks() { return perf_access() == PerfAccess::user_only; }

std::size_t ring_header_size() { return static_cast<std::size_t>(::getpagesize()); }

/// Arming interrupts the thread. A fixed time later, a short cycle would tend to be at the same point.
Duration random_period() {
  thread_local std::minstd_rand random(std::random_device{}());
  return Duration(std::uniform_int_distribution(PerfEvent::kShortestPeriod.count(),
                                                PerfEvent::kLongestPeriod.count())(random));
}

Descriptor open_event(pid_t tid, PerfEvent::Kind kind, bool user_only) {
  const bool ticks = kind == PerfEvent::Kind::ticks;
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = ticks ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_PAGE_FAULTS_MIN;
  attributes.sample_period = ticks ? static_cast<std::uint64_t>(PerfEvent::kShortestPeriod.count()) : 1;
  attributes.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  attributes.sample_regs_user = arch::perf_register_mask();
  attributes.sample_stack_user = PerfEvent::kStackBytes;
  attributes.disabled = 1;
  attributes.exclude_kernel = user_only;
  attributes.wakeup_events = 1;
  Descriptor event(static_cast<int>(::syscall(SYS_perf_event_open, &attributes, tid, -1, -1, 0)));
  if (event) ::fcntl(event.get(), F_SETFD, FD_CLOEXEC);  // The flag for that needs Linux 3.14.
  return event;
}

}  // namespace

PerfAccess perf_access() {
  static const PerfAccess access = open_event(0, PerfEvent::Kind::ticks, false)  ? PerfAccess::kernel_too
                                   : open_event(0, PerfEvent::Kind::ticks, true) ? PerfAccess::user_only
                                                                                 : PerfAccess::none;
  return access;
}

void check_perf_access() {
  const auto refusal = [](const std::string& cause, const std::string& remedy) {
    return Error("--no-stop needs perf events, and " + cause,
                 remedy + "\nWithout --no-stop, a running thread is stopped for some microseconds.");
  };
  if (PerfEvent::open(0, PerfEvent::Kind::ticks)) return;
  const int failure = errno;
  if (perf_access() != PerfAccess::none) {
    throw refusal("their buffer cannot be mapped: " + system_message(failure),
                  "Raise `ulimit -l` or kernel.perf_event_mlock_kb, or end your other perf sessions.");
  }
  const auto paranoid =
      parse_integer<int>(trim(read_file("/proc/sys/kernel/perf_event_paranoid", 64).value_or("")));
  // Above 2, Debian's and Ubuntu's kernels ask for CAP_SYS_ADMIN, and CAP_PERFMON is no help.
  if ((failure == EACCES || failure == EPERM) && paranoid > 2) {
    throw refusal(
        fmt::format("kernel.perf_event_paranoid is {}, which forbids them", *paranoid),
        "Ask for `sysctl kernel.perf_event_paranoid=2`, or run stackshot with sudo. In a container, "
        "that takes --cap-add SYS_ADMIN.");
  }
  if (failure == EACCES || failure == EPERM) {
    throw refusal("a seccomp filter or a security policy forbids them, as in a container",
                  "Start the container with --cap-add PERFMON, or run stackshot on the host.");
  }
  throw refusal("this kernel refuses them: " + system_message(failure),
                "Use a kernel that is built with CONFIG_PERF_EVENTS.");
}

std::shared_ptr<PerfEvent> PerfEvent::open(pid_t tid, Kind kind) {
  Descriptor event = open_event(tid, kind, /*user_only=*/perf_access() != PerfAccess::kernel_too);
  if (!event) return nullptr;
  void* const ring =
      ::mmap(nullptr, ring_header_size() + kRingBytes, PROT_READ | PROT_WRITE, MAP_SHARED, event.get(), 0);
  if (ring == MAP_FAILED) return nullptr;
  return std::make_shared<PerfEvent>(std::move(event), static_cast<perf_event_mmap_page*>(ring), kind);
}

PerfEvent::~PerfEvent() { ::munmap(ring_, ring_header_size() + kRingBytes); }

void PerfEvent::prepare() {
  // The kernel disarms a moment after its sample, which must not undo the next arming.
  disarm();
  take();
  if (kind_ != Kind::ticks) return;
  ::ioctl(event_.get(), PERF_EVENT_IOC_RESET, 0);
  period_ = random_period();
  auto nanoseconds = static_cast<std::uint64_t>(period_.count());
  ::ioctl(event_.get(), PERF_EVENT_IOC_PERIOD, &nanoseconds);
}

void PerfEvent::arm() {
  updates_at_arming_ = ring_->lock;
  // Leave for samples adds up.
  is_reused_ = std::exchange(is_allowed_one_, true);
  ::ioctl(event_.get(), is_reused_ ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_REFRESH, is_reused_ ? 0 : 1);
}

void PerfEvent::disarm() { ::ioctl(event_.get(), PERF_EVENT_IOC_DISABLE, 0); }

// The kernel updates the ring's header whenever the event comes onto a processor.
bool PerfEvent::has_not_run() const {
  return __atomic_load_n(&ring_->lock, __ATOMIC_ACQUIRE) == updates_at_arming_ && time_run() == Duration();
}

bool PerfEvent::has_record() const {
  return __atomic_load_n(&ring_->data_head, __ATOMIC_ACQUIRE) != ring_->data_tail;
}

std::optional<Glimpse> PerfEvent::take() {
  std::optional<Glimpse> glimpse;
  while (has_record()) {
    const std::uint64_t position = ring_->data_tail;
    const auto header = *value_at<perf_event_header>(ring_bytes(position, sizeof(perf_event_header)), 0);
    if (header.type == PERF_RECORD_SAMPLE) {
      glimpse = read_sample(position + sizeof header, header.misc);
      is_allowed_one_ = false;
      // Had we miscounted that leave, the ticks would go on for good.
      if (is_reused_) disarm();
    }
    __atomic_store_n(&ring_->data_tail, position + header.size, __ATOMIC_RELEASE);
  }
  return glimpse;
}

std::optional<Glimpse> PerfEvent::read_sample(std::uint64_t position, std::uint16_t flags) const {
  const auto next = [&](std::size_t size) {
    return ring_bytes(std::exchange(position, position + size), size);
  };
  const auto next_word = [&] { return *value_at<std::uint64_t>(next(sizeof(std::uint64_t)), 0); };
  Glimpse glimpse{.in_kernel = (flags & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL,
                  .follows_dropped_tick = Duration(next_word()) >= 2 * period_ && kernel_drops_ticks()};
  if (next_word() != PERF_SAMPLE_REGS_ABI_64) return std::nullopt;
  const auto registers = static_cast<std::size_t>(std::popcount(arch::perf_register_mask()));
  glimpse.registers = arch::registers_from_perf(next(registers * sizeof(std::uint64_t)), glimpse.in_kernel);
  // The room for the stack comes first, and after it how much of that is filled.
  const std::uint64_t room = next_word();
  const std::uint64_t stack = std::exchange(position, position + room);
  glimpse.stack = {glimpse.registers.sp(), ring_bytes(stack, room == 0 ? 0 : std::min(room, next_word()))};
  return glimpse;
}

std::string PerfEvent::ring_bytes(std::uint64_t position, std::size_t size) const {
  const std::string_view ring(reinterpret_cast<const char*>(ring_) + ring_header_size(), kRingBytes);
  std::string bytes;
  bytes.reserve(size);
  bytes += ring.substr(position % kRingBytes, size);
  bytes += ring.substr(0, size - bytes.size());
  return bytes;
}

bool PerfEvent::has_dropped_tick() const {
  return kernel_drops_ticks() && !has_record() && time_run() >= 2 * period_;
}

Duration PerfEvent::time_run() const {
  std::uint64_t count = 0;
  return Duration(::read(event_.get(), &count, sizeof count) > 0 ? count : 0);
}

std::shared_ptr<PerfEvent> PerfEventPool::get(std::weak_ptr<PerfEvent>& handle, pid_t tid,
                                              PerfEvent::Kind kind) {
  if (const auto known = std::ranges::find(entries_, handle.lock(), &Entry::event); known != entries_.end()) {
    known->used = Clock::now();
    return known->event;
  }
  const auto open = [&] { return entries_.size() < kMostEvents ? PerfEvent::open(tid, kind) : nullptr; };
  errno = 0;
  auto event = open();
  if (!event && errno != ESRCH) {
    close_unused_since(Time::max());
    event = open();
  }
  if (event) handle = entries_.emplace_back(Entry{event, Clock::now()}).event;
  return event;
}

void PerfEventPool::close_unused_since(Time moment) {
  std::erase_if(entries_,
                [&](const Entry& entry) { return entry.used < moment && entry.event.use_count() == 1; });
}

}  // namespace stackshot
