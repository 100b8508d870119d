#include "stackshot/sampler/raw_window.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "stackshot/arch/syscalls.hpp"
#include "stackshot/symbols/symbolizer.hpp"

namespace stackshot {
namespace {

Window facts_of(const RawWindow& window) {
  Window facts = window.facts;
  facts.instants = static_cast<std::uint32_t>(window.instants.size());
  std::vector<std::uint32_t> processors;
  for (const RawInstant& instant : window.instants) {
    facts.unseen += instant.lost * instant.weight;
    processors.push_back(instant.processors);
  }
  std::ranges::sort(processors);
  facts.processors = processors.empty() ? 0 : processors[processors.size() / 2];
  return facts;
}

/// A thread that calls exec takes over its leader's id, with counters that may be lower.
Usage usage_between(const ThreadCounters& first, const ThreadCounters& last) {
  const auto seconds = [](Duration span) { return to_seconds(std::max(span, Duration())); };
  return {seconds(last.user - first.user), seconds(last.kernel - first.kernel),
          seconds(last.queued - first.queued),
          last.page_faults - std::min(first.page_faults, last.page_faults)};
}

void complete_processes(Recording& recording, const RawWindow& window) {
  // An exec starts a new entry, and only the last has the exit.
  auto exits = window.exits;
  for (auto process = recording.processes.rbegin(); process != recording.processes.rend(); ++process) {
    if (auto exit = exits.extract(process->pid)) process->exit = std::move(exit.mapped());
    if (window.swapped.contains(process->pid)) process->swapped = window.swapped.at(process->pid);
    if (!window.mpi_ranks.empty() && !window.mpi_ranks.contains(process->pid)) process->rank.reset();
  }
}

}  // namespace

Recording make_recording(const RawWindow& window, Symbolizer& symbolizer) {
  RecordingBuilder builder;
  Recording& recording = builder.recording();
  recording.windows = {facts_of(window)};

  Interner<const Process*> processes;
  Interner<std::pair<Id, pid_t>> threads;
  const auto add_process = [&](const Process& process) {
    return processes.intern(recording.processes, &process, [&] { return process; });
  };
  // An idle thread gives the same three at every instant.
  std::unordered_map<const ThreadIdentity*, Id> thread_ids;
  std::unordered_map<const RawStack*, Id> stack_ids;
  std::unordered_map<int, Id> syscall_ids;
  const auto remembered = [](auto& ids, auto key, auto add) {
    const auto known = ids.find(key);
    return known != ids.end() ? known->second : ids[key] = add();
  };
  const auto add_thread = [&](const ThreadIdentity& thread) {
    const Id process = add_process(*thread.process);
    const Id id = threads.intern(recording.threads, {process, thread.tid}, [&] {
      return Thread{process, thread.tid};
    });
    recording.threads[id].name =
        thread.name;  // Threads name themselves after they start, so the last name holds.
    if (!thread.processors.empty()) recording.threads[id].processors = thread.processors;
    return id;
  };

  const auto sample_of = [&](const RawSample& raw) {
    Sample sample{.state = raw.state, .waits_for = raw.waits_for};
    sample.thread = remembered(thread_ids, raw.thread.get(), [&] { return add_thread(*raw.thread); });
    sample.stack =
        remembered(stack_ids, raw.stack.get(), [&] { return symbolizer.add(*raw.stack, builder); });
    if (raw.syscall) {
      sample.syscall = remembered(syscall_ids, *raw.syscall,
                                  [&] { return builder.add_syscall(arch::syscall_name(*raw.syscall)); });
    }
    if (raw.facts && raw.facts->object) sample.object = builder.add(*raw.facts->object);
    sample.in_page_fault = raw.facts && raw.facts->in_page_fault;
    return sample;
  };

  std::vector<Observation> observations;
  std::unordered_map<Id, const ThreadCounters*> first_counters;
  std::unordered_map<Id, Time> last_taken;
  const std::function is_own_change = [&](const RawFrame& frame, const FrameChange& change) {
    return symbolizer.is_own_change(frame, change);
  };
  std::size_t samples = 0;
  for (const RawInstant& instant : window.instants) samples += instant.samples.size();
  recording.samples.reserve(samples);
  for (const auto& target : window.targets) add_process(*target);
  for (std::uint32_t number = 0; number < window.instants.size(); ++number) {
    const RawInstant& instant = window.instants[number];
    for (const auto& shared : instant.samples) {
      const RawSample& raw = *shared;
      Sample& sample = recording.samples.emplace_back(sample_of(raw));
      sample.instant = number;
      sample.time = instant.time;
      sample.weight = instant.weight;
      if (!raw.facts) continue;
      Time& before = last_taken.try_emplace(sample.thread, Time::max()).first->second;
      sample.new_frames = raw.facts->calls.new_frames(
          *raw.stack, std::exchange(before, raw.facts->calls.taken), is_own_change);
      if (raw.facts->counters) {
        const ThreadCounters* first =
            first_counters.try_emplace(sample.thread, &*raw.facts->counters).first->second;
        recording.threads[sample.thread].usage = usage_between(*first, *raw.facts->counters);
      }
      if (!raw.facts->findings.details.empty())
        observations.push_back(
            {sample.thread, sample.stack, recording.samples.size() - 1, &raw.facts->findings});
    }
    for (const RawSample& raw : instant.looks) {
      const Sample look = sample_of(raw);
      observations.push_back({look.thread, look.stack, std::nullopt, &raw.facts->findings});
    }
  }
  add_memory(recording, window.instants);
  complete_processes(recording, window);
  return symbolizer.finish(std::move(builder), observations, window.remarks);
}

}  // namespace stackshot
