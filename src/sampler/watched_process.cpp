#include "stackshot/sampler/watched_process.hpp"

#include <algorithm>

#include "stackshot/knowledge/binding.hpp"
#include "stackshot/knowledge/command_lines.hpp"
#include "stackshot/knowledge/launchers.hpp"
#include "stackshot/modules/link_map.hpp"
#include "stackshot/process/live/access.hpp"
#include "stackshot/process/live/host.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/verbose.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kLongestKernelName = 15;
/// Reading this many takes about a millisecond.
constexpr std::size_t kMostMappingsInPause = 2000;
/// Only `status` has the peak, and it takes ten times as long to read as `statm`.
constexpr std::chrono::milliseconds kTimeBetweenPeaks{100};

std::vector<std::string> strings_in(const LiveProcess& process, const char* file) {
  return parse_strings(process.read(process.shared(file)).value_or(""));
}

Process describe(const LiveProcess& process, const std::string& program,
                 const std::vector<std::string>& environment) {
  const TaskStat leader = parse_stat(process.read("stat").value_or("")).value_or(TaskStat());
  const std::string command = program == process.program_path() ? command_name(leader.name, program)
                                                                : std::string(base_name(program));
  Process identity{.pid = process.pid(),
                   .parent_pid = leader.parent,
                   .command = command,
                   .arguments = strings_in(process, "cmdline"),
                   .host = host_name(),
                   // Slurm numbers its job's script too, and so whatever that starts.
                   .rank = is_launcher(command) ? mpi_rank_in(environment) : rank_in(environment)};
  identity.bound_by = find_binders(environment, less_bound_ancestor(process));
  screen_command_line(identity, process.door(), process.working_folder());
  return identity;
}

bool holds_stack_at(const std::vector<Mapping>& mappings, Address sp) {
  const auto above =
      std::ranges::upper_bound(mappings, sp, {}, [](const Mapping& one) { return one.range.end; });
  return above != mappings.end() && (above->range.contains(sp) ||
                                     (above->path == "[stack]" && above->range.start - sp < kMostStackBytes));
}

}  // namespace

std::string command_name(const std::string& kernel_name, const std::string& program) {
  const std::string_view file = base_name(program);
  // A process that has just been reaped has no name any more.
  const bool is_cut = kernel_name.empty() || kernel_name.size() == kLongestKernelName;
  return is_cut && file.starts_with(kernel_name) ? std::string(file) : kernel_name;
}

Process describe_process(const LiveProcess& process) {
  return describe(process, true_program_path(process), strings_in(process, "environ"));
}

WatchedProcess::WatchedProcess(LiveProcess process, SharedReaders& shared)
    : SampledProcess(std::make_unique<LiveProcess>(std::move(process)), shared),
      calls_(shared.unwinder, space()) {}

std::vector<SampledThread*> WatchedProcess::add_new_threads() {
  std::vector<SampledThread*> added;
  for (const pid_t tid : live().threads()) {
    const auto [thread, is_new] = threads_.try_emplace(tid, *this, live(), tid);
    if (is_new) added.push_back(&thread->second);
  }
  return added;
}

std::optional<MemoryUse> WatchedProcess::memory_use() {
  if (std::ranges::none_of(threads_, [](const auto& entry) { return entry.second.ran(); }))
    return memory_use_;
  if (memory_use_ && Clock::now() < peak_due_) {
    if (const auto resident = parse_resident(statm_.read().value_or("")))
      return memory_use_ = MemoryUse{*resident, *resident};
  }
  peak_due_ = Clock::now() + kTimeBetweenPeaks;
  memory_use_ = parse_memory_use(status_.read().value_or(""));
  // A leader that has exited no longer has the memory of the threads that go on.
  if (!memory_use_) memory_use_ = parse_memory_use(live().read(live().shared("status")).value_or(""));
  return memory_use_;
}

bool WatchedProcess::drop_gone_threads() {
  return std::erase_if(threads_, [](const auto& entry) { return entry.second.is_gone(); }) > 0;
}

// A thread with a stack that we have yet to see may not live for a second copy.
void WatchedProcess::before_copy(Address sp, Time moment) {
  const std::vector<Mapping>& mappings = space().layout().mappings;
  if (holds_stack_at(mappings, sp) || mappings.size() > kMostMappingsInPause) return;
  space().refresh_while_still(moment);
  follow_exec();
}

void WatchedProcess::expect_stack_at(Address sp) {
  const std::vector<Mapping>& mappings = space().layout().mappings;
  if (sp != 0 ? holds_stack_at(mappings, sp) : !mappings.empty()) return;
  space().refresh();
  follow_exec();
}

void WatchedProcess::follow_exec() {
  // In the middle of an exec there is no initial stack pointer yet.
  if (identity_ && initial_sp_ != 0 && space().code_changed() < identified_) return;
  identified_ = Clock::now();
  const Address initial_sp = live().initial_sp();
  if (identity_ && initial_sp == 0 && live().has_ended()) return;
  const std::string program = true_program_path(live());
  if (identity_ && initial_sp == initial_sp_ && program == program_) return;
  initial_sp_ = initial_sp;
  program_ = program;
  const std::vector<std::string> environment = strings_in(live(), "environ");
  identity_ = std::make_shared<Process>(describe(live(), program, environment));
  has_mpi_rank_ = mpi_rank_in(environment).has_value();
  knows_obstacle_ = false;
  log_decision("process {}: runs {}", live().pid(), program);
}

const std::shared_ptr<const Process>& WatchedProcess::identity() {
  follow_exec();
  return identity_;
}

Address WatchedProcess::initial_sp() {
  follow_exec();
  return initial_sp_;
}

const std::optional<std::string>& WatchedProcess::obstacle() {
  follow_exec();
  if (std::exchange(knows_obstacle_, true)) return obstacle_;
  const auto error = find_obstacle(live());
  return obstacle_ = error ? std::optional(as_note(*error)) : std::nullopt;
}

}  // namespace stackshot
