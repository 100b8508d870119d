#include "stackshot/sampler/sample_of_snapshot.hpp"

#include "stackshot/arch/syscalls.hpp"
#include "stackshot/capture/waiting/thread_probe.hpp"

namespace stackshot {
namespace {

/// For a thread that we have stopped to get a processor and go back into its wait.
constexpr std::chrono::milliseconds kTimeToResume{100};

/// After any stop, ours or Ctrl-Z's, the kernel shows a wait with a timeout under one number for all.
int original_number(const arch::Syscall& call, const RawStack& stack) {
  const ElfFile* elf = stack.frames.empty() ? nullptr : stack.frames[0].module->elf.get();
  const auto resumed =
      arch::is_resumed_call(call.number) && elf != nullptr && elf->is_intact()
          ? arch::resumed_call_in(elf->loaded_from(stack.frames[0].address - arch::kNumberedCallSize))
          : std::nullopt;
  return static_cast<int>(resumed.value_or(call.number));
}

std::shared_ptr<const ThreadIdentity> identify(SampledThread& thread, const std::string& given,
                                               const std::optional<RawSample>& before) {
  const auto& process = thread.process.identity();
  const std::string& name = !given.empty() ? given : before ? before->thread->name : process->command;
  if (before && before->thread->process == process && before->thread->name == name) return before->thread;
  return std::make_shared<ThreadIdentity>(ThreadIdentity{process, thread.captured.tid, name});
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
                    .findings = std::move(findings)};
  if (!snapshot.object.empty())
    facts.object = {thread.process.name_object(snapshot.object), snapshot.bytes_asked};
  const auto state = snapshot.stopped   ? ThreadState::stopped
                     : snapshot.waiting ? ThreadState::blocked
                                        : ThreadState::running;
  RawSample sample{identify(thread, snapshot.thread_name, before), std::move(stack), state};
  if (snapshot.call) sample.syscall = original_number(*snapshot.call, *sample.stack);
  sample.facts = std::make_shared<const SampleFacts>(std::move(facts));
  return sample;
}

std::optional<pid_t> holder_for(const SampledThread& thread) {
  if (!thread.last || !thread.last->facts || !thread.last->facts->findings.holder) return std::nullopt;
  const auto& read_holder = thread.last->facts->findings.holder;
  const std::optional<pid_t> holder = read_holder();
  ThreadProbe* probe = thread.captured.probe;
  if (!holder || probe == nullptr || probe->has_not_run()) return holder;
  const bool still_waits = thread.wait && thread.wait->was_stopped &&
                           probe->waits_in(thread.wait->call, thread.wait->stack.start, kTimeToResume);
  return still_waits && read_holder() == holder ? holder : std::nullopt;
}

}  // namespace stackshot
