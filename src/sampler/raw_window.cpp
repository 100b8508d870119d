#include "stackshot/sampler/raw_window.hpp"

#include <map>
#include <unordered_map>

#include "stackshot/arch/syscalls.hpp"
#include "stackshot/symbols/symbolizer.hpp"

namespace stackshot {

Recording make_recording(const RawWindow& window, Symbolizer& symbolizer) {
  RecordingBuilder builder;
  Recording& recording = builder.recording();
  recording.windows = {window.facts};
  recording.windows[0].instants = static_cast<std::uint32_t>(window.instants.size());
  for (const std::string& note : window.notes) builder.add_note(note);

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
    return id;
  };

  for (const auto& target : window.targets) add_process(*target);
  for (std::uint32_t number = 0; number < window.instants.size(); ++number) {
    const RawInstant& instant = window.instants[number];
    for (const RawSample& raw : instant.samples) {
      Sample sample{.instant = number, .time = instant.time, .weight = instant.weight, .state = raw.state};
      sample.thread = remembered(thread_ids, raw.thread.get(), [&] { return add_thread(*raw.thread); });
      sample.stack =
          remembered(stack_ids, raw.stack.get(), [&] { return symbolizer.add(*raw.stack, builder); });
      if (raw.syscall) {
        sample.syscall = remembered(syscall_ids, *raw.syscall,
                                    [&] { return builder.add_syscall(arch::syscall_name(*raw.syscall)); });
      }
      recording.samples.push_back(sample);
    }
  }
  return symbolizer.finish(std::move(builder));
}

}  // namespace stackshot
