#include "stackshot/sampler/job.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>

#include "stackshot/arch/syscalls.hpp"
#include "stackshot/process/live/access.hpp"
#include "stackshot/symbols/symbolizer.hpp"

namespace stackshot {

void allow_many_descriptors() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

Job::Job(std::vector<LiveProcess> targets, Scope scope, const Symbolizer& symbolizer, Stops stops)
    : shared_{.runtime_finders = symbolizer.runtime_finders(), .unwinder = Unwinder(symbolizer.options())},
      tree_(std::move(targets), scope, shared_),
      capture_(stops) {}

void Job::open_window() {
  const auto later = [](WatchedProcess&) {};
  tree_.add_orphans(later);
  // The list grows as this goes.
  for (WatchedProcess& process : tree_.processes()) {
    process.update_threads(std::nullopt);
    process.space().refresh();
    process.obstacle();
    tree_.add_children(process, later);
  }
  if (!tree_.processes().empty()) throttle_ = ThrottleMeter(tree_.processes().front().live());
}

void Job::sample_known_threads() {
  // The threads that were busy come first, while our own work has yet to disturb anything.
  std::vector<SampledThread*> busy;
  std::vector<SampledThread*> quiet;
  for (WatchedProcess& process : tree_.processes()) {
    if (process.obstacle()) continue;
    if (process.space().swaps_code()) process.space().refresh();
    for (auto& [tid, thread] : process.threads()) (thread.ran() ? busy : quiet).push_back(&thread);
  }
  sampler_.sample(busy);
  sampler_.sample(quiet);
}

RawInstant Job::take_instant() {
  sample_known_threads();

  // A newcomer is copied before anything else is read of it.
  std::set<const WatchedProcess*> newcomers;
  const auto sample_newcomer = [&](WatchedProcess& process) {
    newcomers.insert(&process);
    sampler_.sample(process.update_threads(std::nullopt));
  };
  const bool may_have_grown = tree_.may_have_grown();
  if (may_have_grown) tree_.add_orphans(sample_newcomer);

  RawInstant instant;
  cpu_set_t processors{};
  for (auto process = tree_.processes().begin(); process != tree_.processes().end();) {
    if (may_have_grown) tree_.add_children(*process, sample_newcomer);
    // A thread that we could stop has no other tracer.
    const bool is_as_known =
        !may_have_grown &&
        std::ranges::any_of(process->threads(), [](const auto& entry) { return entry.second.was_stopped; });
    const std::string status = is_as_known ? "" : process->live().read("status").value_or("");
    const std::size_t before = instant.samples.size();
    if (!newcomers.contains(&*process)) {
      const std::vector<SampledThread*> added =
          process->update_threads(is_as_known ? process->threads().size()
                                              : static_cast<std::size_t>(number_field(status, "Threads")));
      if (!process->obstacle()) sampler_.sample(added);
      if (!added.empty()) tree_.add_children(*process, sample_newcomer);
    }
    collect(*process, tracer_of(status) != 0, instant, processors);
    process->drop_gone_threads();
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
  capture_.close_unused_since(Clock::now() - std::chrono::seconds(5));
  placement_.update(tree_);
  return instant;
}

void Job::collect(WatchedProcess& process, bool is_traced, RawInstant& instant, cpu_set_t& processors) {
  const bool has_sample =
      std::ranges::any_of(process.threads(), [](const auto& entry) { return entry.second.last.has_value(); });
  if (!has_sample) process.doubt_obstacle();
  if (const auto& obstacle = process.obstacle()) {
    notes_.insert(*obstacle);
    for (auto& [tid, thread] : process.threads()) thread.last.reset();
    return;
  }
  // Under another tracer only the waiting threads can be read, and those alone would mislead.
  const auto is_held = [&](const auto& entry) {
    return entry.second.outcome == SnapshotRequest::Outcome::refused &&
           tracer_of(process.live().read(fmt::format("task/{}/status", entry.first)).value_or("")) != 0;
  };
  if (is_traced || std::ranges::any_of(process.threads(), is_held)) {
    notes_.insert(fmt::format("Some instants lack the samples of {} ({}), because another tracer had it.",
                              process.live().pid(), process.identity()->command));
    for (auto& [tid, thread] : process.threads()) thread.last.reset();
    return;
  }
  if (process.has_mpi_rank()) mpi_ranks_.insert(process.live().pid());
  for (auto& [tid, thread] : process.threads()) {
    if (!thread.last) {
      instant.lost += thread.outcome == SnapshotRequest::Outcome::lost ? 1 : 0;
      continue;
    }
    instant.samples.push_back(*thread.last);
    if (thread.ran()) ::sched_getaffinity(tid, sizeof thread.processors, &thread.processors);
    CPU_OR(&processors, &processors, &thread.processors);
  }
}

void Job::account(RawWindow& window) {
  const PauseTotals totals = capture_.take_totals();
  window.facts.stops += totals.stops;
  window.facts.paused += to_seconds(totals.paused);
  window.facts.short_transfers += totals.short_transfers;
  for (const auto& [call, stops] : totals.disturbed)
    window.facts.disturbed[arch::syscall_name(call)] += stops;
  window.facts.throttled = to_seconds(throttle_.throttled());
  window.remarks = shared_.remarks;
  window.remarks.notes.insert(notes_.begin(), notes_.end());
  window.mpi_ranks = mpi_ranks_;
  window.targets = tree_.targets();
}

void Job::close_window() {
  for (WatchedProcess& process : tree_.processes()) process.forget_threads();
  capture_.close_unused_since(Time::max());
  pool_.drop_unused();
  notes_.clear();
  mpi_ranks_.clear();
}

}  // namespace stackshot
