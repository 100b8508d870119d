#include "stackshot/capture/waiting/thread_probe.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <array>
#include <thread>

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

std::string file_of_thread(pid_t tid, const char* name) { return fmt::format("task/{}/{}", tid, name); }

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

ThreadCounters counters_of(const TaskStat& stat, const Scheduling& scheduling) {
  return {from_ticks(stat.user_ticks),
          from_ticks(stat.kernel_ticks),
          scheduling.queued,
          scheduling.running,
          scheduling.turns,
          stat.page_faults};
}

ThreadProbe::ThreadProbe(const LiveProcess& process, pid_t tid)
    : process_(&process),
      tid_(tid),
      syscall_(process, file_of_thread(tid, "syscall")),
      runs_(process, file_of_thread(tid, kernel_counts_runs() ? "schedstat" : "status")),
      stat_(process, file_of_thread(tid, "stat")) {}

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
  auto stat = parse_stat(stat_.read().value_or(""));
  last_processor_ = stat ? stat->processor : -1;
  return stat;
}

std::optional<Scheduling> ThreadProbe::scheduling() {
  const auto text = runs_.read();
  if (!text || kernel_counts_runs()) return text ? parse_scheduling(*text) : std::nullopt;
  // These count a turn only as it ends.
  const long turns = number_field(*text, "voluntary_ctxt_switches") +
                     number_field(*text, "nonvoluntary_ctxt_switches") +
                     (field(*text, "State").starts_with('R') ? 1 : 0);
  return Scheduling{.turns = static_cast<std::uint64_t>(turns)};
}

std::optional<long> ThreadProbe::preemptions() const {
  const auto status = process_->read(file_of_thread(tid_, "status"));
  if (!status) return std::nullopt;
  return number_field(*status, "nonvoluntary_ctxt_switches");
}

std::optional<long> ThreadProbe::transfers_finished() const {
  const auto counts = process_->read(file_of_thread(tid_, "io"));
  if (!counts) return std::nullopt;
  return number_field(*counts, "syscr") + number_field(*counts, "syscw");
}

bool ThreadProbe::keep_copy(const Scheduling& before) {
  if (scheduling() == before) at_copy_ = before;
  return at_copy_.has_value();
}

bool ThreadProbe::has_not_run() {
  if (!at_copy_ || scheduling() != at_copy_) return false;
  // An idle thread needs only one descriptor.
  syscall_.close();
  stat_.close();
  return true;
}

bool ThreadProbe::waits_in(const arch::Syscall& call, Address sp, Duration patience) {
  const Time deadline = Clock::now() + patience;
  std::optional<Activity> now;
  while ((now = activity()) && now->running && Clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  return now && now->call && now->call->arguments == call.arguments && now->sp == sp;
}

}  // namespace stackshot
