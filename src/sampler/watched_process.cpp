#include "stackshot/sampler/watched_process.hpp"

#include <algorithm>

#include "stackshot/knowledge/launchers.hpp"
#include "stackshot/modules/link_map.hpp"
#include "stackshot/process/live/access.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/verbose.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kLongestKernelName = 15;
/// Reading this many takes about 100 microseconds.
constexpr std::size_t kFewMappings = 200;

std::vector<std::string> strings_in(const LiveProcess& process, const char* file) {
  return parse_strings(process.read(process.shared(file)).value_or(""));
}

Process describe(const LiveProcess& process, const std::string& program,
                 const std::vector<std::string>& environment) {
  const TaskStat leader = parse_stat(process.read("stat").value_or("")).value_or(TaskStat());
  const std::string command = program == process.program_path() ? command_name(leader.name, program)
                                                                : std::string(base_name(program));
  return {.pid = process.pid(),
          .parent_pid = leader.parent,
          .command = command,
          .arguments = strings_in(process, "cmdline"),
          .host = host_name(),
          // Slurm numbers its job's script too, and so whatever that starts.
          .rank = is_launcher(command) ? mpi_rank_in(environment) : rank_in(environment)};
}

bool is_gone(const std::pair<const pid_t, WatchedThread>& entry) { return entry.second.is_gone(); }

bool holds_stack_at(const std::vector<Mapping>& mappings, Address sp) {
  const auto above =
      std::ranges::upper_bound(mappings, sp, {}, [](const Mapping& one) { return one.range.end; });
  return above != mappings.end() && (above->range.contains(sp) ||
                                     (above->path == "[stack]" && above->range.start - sp < kMostStackBytes));
}

}  // namespace

std::string command_name(const std::string& kernel_name, const std::string& program) {
  const std::string_view file = base_name(program);
  return kernel_name.size() == kLongestKernelName && file.starts_with(kernel_name) ? std::string(file)
                                                                                   : kernel_name;
}

Process describe_process(const LiveProcess& process) {
  return describe(process, true_program_path(process), strings_in(process, "environ"));
}

WatchedProcess::WatchedProcess(LiveProcess process, SharedReaders& shared)
    : SampledProcess(std::make_unique<LiveProcess>(std::move(process)), shared),
      calls_(shared.unwinder, space()) {}

std::vector<SampledThread*> WatchedProcess::update_threads(std::optional<std::size_t> count) {
  std::vector<SampledThread*> added;
  if (count == threads_.size() && std::ranges::none_of(threads_, is_gone)) return added;
  for (const pid_t tid : live().threads()) {
    const auto [thread, is_new] = threads_.try_emplace(tid, *this, live(), tid);
    if (is_new) added.push_back(&thread->second);
  }
  // A new thread has a new stack. Where the mappings are few, they are read in its pause, so that it is not
  // missed.
  if (!added.empty() && space().layout().mappings.size() > kFewMappings) space().refresh();
  return added;
}

void WatchedProcess::drop_gone_threads() { std::erase_if(threads_, is_gone); }

void WatchedProcess::forget_threads() {
  std::erase_if(threads_,
                [](const auto& entry) { return entry.second.captured.spared.most_disturbances() == 0; });
  for (auto& [tid, thread] : threads_) thread.last.reset();
}

void WatchedProcess::before_copy(Address sp, Time moment) {
  if (holds_stack_at(space().layout().mappings, sp)) return;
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
