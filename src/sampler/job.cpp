#include "stackshot/sampler/job.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>

#include "stackshot/arch/syscalls.hpp"
#include "stackshot/process/live/access.hpp"
#include "stackshot/sampler/brief_threads.hpp"
#include "stackshot/sampler/placement.hpp"
#include "stackshot/symbols/symbolizer.hpp"

namespace stackshot {

void allow_many_descriptors() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

Job::Job(std::vector<LiveProcess> targets, Scope scope, const Symbolizer& symbolizer, bool no_stop)
    : shared_{.runtime_finders = symbolizer.runtime_finders(), .unwinder = Unwinder(symbolizer.options())},
      tree_(std::move(targets), scope, shared_),
      camera_(no_stop) {}

void Job::open_window() {
  setup_.open_window();
  const auto later = [](WatchedProcess&) {};
  tree_.add_orphans(later);
  // The list grows as this goes.
  for (WatchedProcess& process : tree_.processes()) {
    process.add_new_threads();
    process.space().refresh();
    process.obstacle();
    tree_.add_children(process, later);
  }
  if (!tree_.processes().empty()) throttle_ = ThrottleMeter(tree_.processes().front().live());
}

void Job::sample_known_processes(bool may_have_grown) {
  // The sooner a thread may move on, the sooner it is read, while our own work has yet to disturb anything.
  std::vector<WatchedProcess*> growing;
  std::vector<SampledThread*> busy;
  std::vector<SampledThread*> quiet;
  for (WatchedProcess& process : tree_.processes()) {
    if (process.obstacle()) continue;
    if (process.space().swaps_code()) process.space().refresh();
    for (auto& [tid, thread] : process.threads()) (thread.ran() ? busy : quiet).push_back(&thread);
    if (may_have_grown || process.threads().empty()) growing.push_back(&process);
  }
  // Only one can be held where it is, and the busiest has the most weight in the answer.
  std::ranges::stable_sort(busy, std::greater(), [](const SampledThread* thread) {
    return thread->cycle.is_easily_moved() ? thread->cycle.part_running() : 0;
  });
  std::optional<Ambush> ambush;
  if (!busy.empty() && busy.front()->cycle.is_easily_moved())
    ambush.emplace(busy.front()->captured, busy.front()->cycle);

  std::vector<std::vector<SampledThread*>> added;
  std::vector<SampledThread*> in_order;
  for (WatchedProcess* process : growing) {
    const auto& threads = added.emplace_back(process->add_new_threads());
    in_order.insert(in_order.end(), threads.begin(), threads.end());
  }
  in_order.insert(in_order.end(), busy.begin(), busy.end());
  sampler_.sample(in_order, ambush ? &*ambush : nullptr);
  for (std::size_t at = 0; at < growing.size(); ++at)
    replace_brief_threads(*growing[at], added[at], sampler_);
  sampler_.sample(quiet);
}

// Each is copied as soon as it is found, before anything else is read of it.
void Job::sample_new_processes() {
  const auto sample = [&](WatchedProcess& process) { sampler_.sample(process.add_new_threads()); };
  tree_.add_orphans(sample);
  // The list grows as this goes.
  for (WatchedProcess& process : tree_.processes()) tree_.add_children(process, sample);
}

RawInstant Job::take_instant() {
  const bool may_have_grown = tree_.may_have_grown();
  sample_known_processes(may_have_grown);
  if (may_have_grown) sample_new_processes();
  awaited_.name(tree_.processes());

  RawInstant instant;
  cpu_set_t processors{};
  for (auto process = tree_.processes().begin(); process != tree_.processes().end();) {
    const std::size_t before = instant.samples.size();
    collect(*process, instant, processors);
    if (const auto use = instant.samples.size() > before ? process->memory_use() : std::nullopt)
      instant.memory.push_back({*use, before, instant.samples.size()});
    if (process->drop_gone_threads()) tree_.expect_change();
    if (instant.samples.size() == before && process->live().has_ended()) {
      if (const auto hidden = explain_hidden(process->live().pid())) notes_.insert(as_note(*hidden));
      process = tree_.remove(process);
    } else {
      ++process;
    }
  }
  instant.processors = static_cast<std::uint32_t>(CPU_COUNT(&processors));
  for (WatchedProcess& process : tree_.processes()) {
    for (auto& [tid, thread] : process.threads()) sampler_.look_again(thread, instant.looks);
  }
  keep_out_of_the_way(tree_);
  return instant;
}

std::optional<std::string> Job::reason_to_leave_out(WatchedProcess& process) {
  const auto any_thread = [&](auto holds) {
    return std::ranges::any_of(process.threads(), holds,
                               [](const auto& entry) -> const WatchedThread& { return entry.second; });
  };
  if (!any_thread([](const WatchedThread& thread) { return thread.last.has_value(); }))
    process.doubt_obstacle();
  if (const auto& obstacle = process.obstacle()) return obstacle;

  // Under another tracer only the waiting threads can be read, and those alone would mislead. A thread that
  // we could stop has none.
  const auto is_traced = [&](const std::string& status) {
    return tracer_of(process.live().read(status).value_or("")) != 0;
  };
  const bool has_tracer =
      (!any_thread([](const WatchedThread& thread) { return thread.was_stopped; }) && is_traced("status")) ||
      any_thread([&](const WatchedThread& thread) {
        return thread.outcome == SnapshotRequest::Outcome::refused &&
               is_traced(fmt::format("task/{}/status", thread.captured.tid));
      });
  if (!has_tracer) return std::nullopt;
  return fmt::format("Some instants lack the samples of {} ({}), because another tracer had it.",
                     process.live().pid(), process.identity()->command);
}

void Job::collect(WatchedProcess& process, RawInstant& instant, cpu_set_t& processors) {
  if (const auto reason = reason_to_leave_out(process)) {
    notes_.insert(*reason);
    for (auto& [tid, thread] : process.threads()) thread.last.reset();
    return;
  }
  if (process.has_mpi_rank()) mpi_ranks_.insert(process.live().pid());
  for (auto& [tid, thread] : process.threads()) {
    if (!thread.last) {
      instant.lost += thread.outcome == SnapshotRequest::Outcome::lost ? 1 : 0;
      continue;
    }
    setup_.note(process.live(), thread);
    if (!thread.recorded || *thread.recorded != *thread.last)
      thread.recorded = std::make_shared<RawSample>(*thread.last);
    instant.samples.push_back(thread.recorded);
    instant.lasted = std::max(instant.lasted, thread.held);
    CPU_OR(&processors, &processors, &thread.processors);
  }
}

void Job::account(RawWindow& window) {
  const PauseTotals totals = camera_.take_totals();
  window.facts.stops += totals.stops;
  window.facts.paused += to_seconds(totals.paused + sampler_.take_time_displaced());
  window.facts.short_transfers += totals.short_transfers;
  for (const auto& [call, stops] : totals.disturbed)
    window.facts.disturbed[arch::syscall_name(call)] += stops;
  window.facts.throttled = to_seconds(throttle_.throttled());
  setup_.account(window);
  window.remarks = shared_.remarks;
  window.remarks.notes.insert(notes_.begin(), notes_.end());
  window.mpi_ranks = mpi_ranks_;
  window.targets = tree_.targets();
}

void Job::close_window() {
  for (WatchedProcess& process : tree_.processes()) process.threads().clear();
  camera_.rest();
  pool_.drop_unused();
  notes_.clear();
  mpi_ranks_.clear();
}

}  // namespace stackshot
