#include "stackshot/capture/waiting/thread_probe.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <array>
#include <thread>

#include "stackshot/arch/syscalls.hpp"
#include "stackshot/process/live/call_stack_pointer.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

/// The kernel hands out the lowest free number, so a high one means that few are left for modules and output.
bool is_plentiful(const Descriptor& descriptor) {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<rlim_t>(descriptor.get()) < limit.rlim_cur / 4 * 3;
}

/// A kernel may lack the file, or fill it with zeros.
bool kernel_counts_runs() {
  static const bool counts = !trim(read_file("/proc/self/schedstat", 4096).value_or("0 0 0")).ends_with(" 0");
  return counts;
}

}  // namespace

std::optional<std::string> WatchedFile::read() {
  Descriptor opened = kept_ ? Descriptor() : process_->open_file(name_);
  if (!kept_ && !opened) return std::nullopt;
  std::array<char, 8192> text;
  const ssize_t size = ::pread(kept_ ? kept_.get() : opened.get(), text.data(), text.size(), 0);
  if (size < 0) return std::nullopt;
  if (opened && is_plentiful(opened)) kept_ = std::move(opened);
  return std::string(text.data(), static_cast<std::size_t>(size));
}

void WatchedFile::close() { kept_.reset(); }

ThreadProbe::ThreadProbe(const LiveProcess& process, pid_t tid)
    : process_(&process),
      tid_(tid),
      folder_(fmt::format("task/{}/", tid)),
      syscall_(process, folder_ + "syscall"),
      runs_(process, folder_ + (kernel_counts_runs() ? "schedstat" : "status")),
      stat_(process, folder_ + "stat") {}

std::optional<Activity> ThreadProbe::activity() {
  auto activity = parse_activity(syscall_.read().value_or(""));
  if (activity && activity->call && stat_has_stack_pointer())
    activity->sp = parse_stack_pointer(stat_.read().value_or(""));
  // A zombie has no stack pointer, and nor has a worker that the kernel runs for the process.
  if (!activity || (!activity->running && activity->sp == 0)) return std::nullopt;
  // A thread that we have released reads as waiting until its processor takes it up, which can take
  // milliseconds. In a system call it still counts so, since a stop could break the call.
  const bool is_waking = !activity->running && !activity->call && stat().value_or(TaskStat()).state == 'R';
  return is_waking ? Activity{.running = true} : activity;
}

std::optional<TaskStat> ThreadProbe::stat() {
  stat_read_ = Clock::now();
  return last_stat_ = parse_stat(stat_.read().value_or(""));
}

std::optional<TaskStat> ThreadProbe::recent_stat() {
  return Clock::now() - stat_read_ < std::chrono::microseconds(200) ? last_stat_ : stat();
}

Scheduling ThreadProbe::scheduling() {
  return parse_scheduling(kernel_counts_runs() ? runs_.read().value_or("") : "").value_or(Scheduling());
}

ThreadCounters ThreadProbe::counters(const TaskStat& stat) {
  const Scheduling scheduled = scheduling();
  return {from_ticks(stat.user_ticks),
          from_ticks(stat.kernel_ticks),
          scheduled.queued,
          scheduled.running,
          scheduled.turns,
          stat.page_faults};
}

std::optional<std::string> ThreadProbe::run_mark() {
  auto text = runs_.read();
  if (!text || kernel_counts_runs()) return text;
  return fmt::format("{} {} {}", field(*text, "State"), field(*text, "voluntary_ctxt_switches"),
                     field(*text, "nonvoluntary_ctxt_switches"));
}

std::optional<long> ThreadProbe::transfers_finished() const {
  const auto counts = process_->read(folder_ + "io");
  if (!counts) return std::nullopt;
  return number_field(*counts, "syscr") + number_field(*counts, "syscw");
}

long ThreadProbe::writes_finished() const {
  return parse_integer<long>(field(process_->read(folder_ + "io").value_or(""), "syscw")).value_or(-1);
}

bool ThreadProbe::keep_copy(const std::string& mark, const Activity& wait) {
  const long writes = wait.call && arch::is_counted_write(*wait.call) ? writes_finished() : -1;
  if (run_mark() != mark) return false;
  if (writes >= 0) writes_at_copy_ = writes;
  mark_at_copy_ = mark;
  return true;
}

bool ThreadProbe::has_not_run() {
  if (!mark_at_copy_ || run_mark() != mark_at_copy_) return false;
  // An idle thread needs only one descriptor.
  syscall_.close();
  stat_.close();
  return true;
}

bool ThreadProbe::is_in_same_write() const {
  return writes_at_copy_ && writes_finished() == *writes_at_copy_;
}

void ThreadProbe::forget_last_copy() {
  mark_at_copy_.reset();
  writes_at_copy_.reset();
}

bool ThreadProbe::waits_in(const arch::Syscall& call, Address sp, Duration patience) {
  const Time deadline = Clock::now() + patience;
  std::optional<Activity> now;
  while ((now = activity()) && now->running && Clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  return now && now->call && now->call->arguments == call.arguments && now->sp == sp;
}

}  // namespace stackshot
