#include "stackshot/sampler/sample_of_snapshot.hpp"

#include "stackshot/capture/waiting/thread_probe.hpp"

namespace stackshot {
namespace {

/// For a thread that we have stopped to get a processor and go back into its wait.
constexpr std::chrono::milliseconds kTimeToResume{100};

std::shared_ptr<const ThreadIdentity> identify(SampledThread& thread, const std::string& kernels,
                                               const std::string& runtimes,
                                               const std::optional<RawSample>& before) {
  const auto& process = thread.process.identity();
  const bool is_same_process = before && before->thread->process == process;
  if (runtimes.empty() && is_same_process && before->thread->is_runtimes_name) return before->thread;
  const std::string& given = runtimes.empty() ? kernels : runtimes;
  const std::string& name = !given.empty() ? given : before ? before->thread->name : process->command;
  if (is_same_process && before->thread->name == name) return before->thread;
  return std::make_shared<ThreadIdentity>(ThreadIdentity{
      .process = process, .tid = thread.captured.tid, .name = name, .is_runtimes_name = !runtimes.empty()});
}

/// The flags look the same after an interrupt inside a string instruction, so the count must have grown too.
bool has_faulted(const Snapshot& snapshot, const std::optional<RawSample>& before) {
  if (!snapshot.in_page_fault || snapshot.waiting) return snapshot.in_page_fault;
  const bool has_counts = snapshot.counters && before && before->facts && before->facts->counters;
  return has_counts && snapshot.counters->page_faults > before->facts->counters->page_faults;
}

}  // namespace

RawSample make_sample(SampledThread& thread, const Snapshot& snapshot, std::shared_ptr<const RawStack> stack,
                      Findings findings, const std::optional<RawSample>& before) {
  SampleFacts facts{.counters = snapshot.counters,
                    .in_page_fault = has_faulted(snapshot, before),
                    .findings = std::move(findings),
                    .calls = thread.calls.history()};
  if (!snapshot.object.empty())
    facts.object = {thread.process.name_object(snapshot.object), snapshot.bytes_asked};
  const auto state = snapshot.stopped   ? ThreadState::stopped
                     : snapshot.waiting ? ThreadState::blocked
                                        : ThreadState::running;
  RawSample sample{identify(thread, snapshot.thread_name, facts.findings.thread_name, before),
                   std::move(stack), state};
  sample.facts = std::make_shared<const SampleFacts>(std::move(facts));
  return sample;
}

std::optional<pid_t> holder_for(const SampledThread& thread) {
  if (!thread.last || !thread.last->facts) return std::nullopt;
  const auto& read_holder = thread.last->facts->findings.holder;
  if (!read_holder) return thread.last->facts->findings.awaited;
  const std::optional<pid_t> holder = read_holder();
  ThreadProbe* probe = thread.captured.probe;
  if (!holder || probe == nullptr || probe->has_not_run()) return holder;
  const bool still_waits = thread.wait && thread.wait->was_stopped &&
                           probe->waits_in(thread.wait->call, thread.wait->stack.start, kTimeToResume);
  return still_waits && read_holder() == holder ? holder : std::nullopt;
}

}  // namespace stackshot
