#include "stackshot/sampler/job.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>

#include "stackshot/process/live/access.hpp"

namespace stackshot {

void allow_many_descriptors() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

Job::Job(std::vector<LiveProcess> targets, Scope scope, const Symbolizer& /*symbolizer*/) : scope_(scope) {
  for (LiveProcess& target : targets) {
    const pid_t pid = target.pid();
    if (pids_.insert(pid).second)
      targets_[pid] = processes_.emplace_back(std::move(target), finder_, remarks_).identity();
  }
}

void Job::open_window() {
  add_orphans();
  // The list grows as this goes.
  for (WatchedProcess& process : processes_) {
    process.update_threads(std::nullopt);
    add_descendants(process);
  }
}

std::vector<RawSample> Job::take_instant() {
  // The threads that were busy come first, while our own work has yet to disturb anything.
  std::vector<WatchedThread*> busy;
  std::vector<WatchedThread*> quiet;
  for (WatchedProcess& process : processes_) {
    if (process.obstacle()) continue;
    if (process.space().swaps_code()) process.space().refresh();
    for (auto& [tid, thread] : process.threads()) (thread.ran ? busy : quiet).push_back(&thread);
  }
  sampler_.sample(busy);
  sampler_.sample(quiet);

  std::vector<RawSample> samples;
  samples.reserve(busy.size() + quiet.size());
  add_orphans();
  for (auto process = processes_.begin(); process != processes_.end();) {
    const std::string status = process->live().read("status").value_or("");
    const auto added = process->update_threads(static_cast<std::size_t>(number_field(status, "Threads")));
    if (!process->obstacle()) sampler_.sample(added);
    add_descendants(*process);
    const std::size_t before = samples.size();
    collect(*process, tracer_of(status) != 0, samples);
    if (samples.size() == before && process->live().has_ended()) {
      pids_.erase(process->live().pid());
      process = processes_.erase(process);
      continue;
    }
    if (samples.size() == before) process->check_obstacle();
    ++process;
  }
  return samples;
}

void Job::collect(WatchedProcess& process, bool is_traced, std::vector<RawSample>& samples) {
  if (const auto& obstacle = process.obstacle()) {
    remarks_.notes.insert(*obstacle);
    return;
  }
  // Under another tracer only the waiting threads can be read, and those alone would mislead.
  const auto is_held = [&](const auto& entry) {
    return !entry.second.last && !entry.second.gone &&
           tracer_of(process.live().read(fmt::format("task/{}/status", entry.first)).value_or("")) != 0;
  };
  if (is_traced || std::ranges::any_of(process.threads(), is_held)) {
    remarks_.notes.insert(
        fmt::format("Some instants lack the samples of {} ({}), because another tracer had it.",
                    process.live().pid(), process.identity()->command));
    for (auto& [tid, thread] : process.threads()) thread.probe.forget_last_copy();
    return;
  }
  for (const auto& [tid, thread] : process.threads()) {
    if (thread.last) samples.push_back(*thread.last);
  }
}

void Job::add_descendants(WatchedProcess& parent) {
  if (!scope_.descendants) return;
  for (const auto& [tid, thread] : parent.threads()) {
    // The leader inherits the children of a thread that exits.
    if (!thread.ran && !thread.probe.is_leader()) continue;
    for (const pid_t child : parent.live().children_of(tid)) add_process(child);
  }
}

void Job::add_orphans() {
  if (!scope_.descendants || !scope_.own_helper) return;
  const auto self = LiveProcess::open(::getpid());
  for (const pid_t child : self ? self->children_of(self->pid()) : std::vector<pid_t>()) {
    if (child != scope_.own_helper) add_process(child);
  }
}

void Job::add_process(pid_t pid) {
  // We are a descendant ourselves when the target is the shell that started us.
  if (pid == ::getpid() || pids_.contains(pid)) return;
  auto process = LiveProcess::open(pid);
  if (!process || process->has_ended()) return;
  pids_.insert(pid);
  processes_.emplace_back(std::move(*process), finder_, remarks_);
}

void Job::account(RawWindow& window) {
  const PauseTotals totals = sampler_.tracer().take_totals();
  window.facts.stops += totals.stops;
  window.facts.paused += to_seconds(totals.paused);
  window.facts.short_transfers += totals.short_transfers;
  window.remarks = remarks_;
  for (WatchedProcess& process : processes_) {
    if (targets_.contains(process.live().pid())) targets_[process.live().pid()] = process.identity();
  }
  window.targets.clear();
  for (const auto& [pid, identity] : targets_) window.targets.push_back(identity);
}

void Job::close_window() {
  for (WatchedProcess& process : processes_) process.threads().clear();
  sampler_.pool().drop_unused();
  remarks_.notes.clear();
}

bool Job::has_ended() const {
  return std::ranges::none_of(processes_, [&](const WatchedProcess& process) {
    return targets_.contains(process.live().pid()) && !process.live().has_ended();
  });
}

}  // namespace stackshot
