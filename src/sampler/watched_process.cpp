#include "stackshot/sampler/watched_process.hpp"

#include "stackshot/knowledge/launchers.hpp"
#include "stackshot/process/live/access.hpp"
#include "stackshot/support/files.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kLongestKernelName = 15;

/// The kernel's name for a process is a script's, not its interpreter's, but is cut short.
std::string command_name(const std::string& kernel_name, const std::string& program) {
  const std::string_view file = base_name(program);
  return kernel_name.size() == kLongestKernelName && file.starts_with(kernel_name) ? std::string(file)
                                                                                   : kernel_name;
}

}  // namespace

Process describe_process(const LiveProcess& process) {
  const auto strings = [&](const char* file) {
    return parse_strings(process.read(process.shared(file)).value_or(""));
  };
  const TaskStat leader = parse_stat(process.read("stat").value_or("")).value_or(TaskStat());
  return {.pid = process.pid(),
          .parent_pid = leader.parent,
          .command = command_name(leader.name, process.program_path()),
          .arguments = strings("cmdline"),
          .host = host_name(),
          .rank = rank_in(strings("environ"))};
}

WatchedThread::WatchedThread(WatchedProcess& owner, pid_t tid)
    : process(owner), probe(owner.live(), tid), bounds(owner.space().layout()) {}

WatchedProcess::WatchedProcess(LiveProcess process, ModuleFinder& finder, Remarks& remarks)
    : live_(std::move(process)), space_(live_, finder, remarks) {
  follow_exec();
}

std::vector<WatchedThread*> WatchedProcess::update_threads(std::optional<std::size_t> count) {
  std::erase_if(threads_, [](const auto& entry) { return entry.second.gone; });
  std::vector<WatchedThread*> added;
  if (count == threads_.size()) return added;
  for (const pid_t tid : live_.threads()) {
    const auto [thread, is_new] = threads_.try_emplace(tid, *this, tid);
    if (is_new) added.push_back(&thread->second);
  }
  // A new thread has a new stack.
  if (!added.empty()) space_.refresh();
  return added;
}

void WatchedProcess::follow_exec() {
  // In the middle of an exec there is no initial stack pointer yet.
  if (identity_ && initial_sp_ != 0 && space_.code_changed() < identified_) return;
  identified_ = Clock::now();
  const TaskStat stat = live_.stat().value_or(TaskStat());
  const std::string program = live_.program_path();
  if (identity_ && (program.empty() || (stat.initial_sp == initial_sp_ && program == program_))) return;
  initial_sp_ = stat.initial_sp;
  program_ = program;
  identity_ = std::make_shared<Process>(describe_process(live_));
  check_obstacle();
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
  return obstacle_;
}

void WatchedProcess::check_obstacle() {
  const auto error = find_obstacle(live_);
  obstacle_ = error ? std::optional(std::string(error->what()) + ". " + error->remedy()) : std::nullopt;
}

}  // namespace stackshot
