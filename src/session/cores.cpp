#include "stackshot/session/cores.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <memory>
#include <set>

#include "stackshot/arch/stop.hpp"
#include "stackshot/arch/syscalls.hpp"
#include "stackshot/knowledge/command_lines.hpp"
#include "stackshot/knowledge/launchers.hpp"
#include "stackshot/process/core/core_process.hpp"
#include "stackshot/sampler/job.hpp"
#include "stackshot/sampler/still_image.hpp"
#include "stackshot/sampler/watched_process.hpp"
#include "stackshot/support/error.hpp"

namespace stackshot {
namespace {

Process identify(const CoreProcess& process) {
  const CoreNotes& notes = process.core().notes();
  Process identity{.pid = notes.pid,
                   .parent_pid = notes.parent,
                   .command = command_name(notes.name, process.program_path()),
                   .arguments = process.arguments(),
                   .rank = rank_in(process.environment())};
  // The kernel leaves a core in the working folder.
  screen_command_line(identity, process.door(), process.path().substr(0, process.path().rfind('/')));
  if (notes.fatal_signal != 0)
    identity.exit =
        Exit{.signal = notes.fatal_signal, .core = process.path(), .fatal_tid = notes.threads[0].tid};
  return identity;
}

StillThread still_thread(const CoreThread& thread, const CoreProcess& process) {
  const auto ending = arch::ending_call(
      thread.registers, [&](Address address, std::size_t size) { return process.memory(address, size); });
  arch::Registers registers = thread.registers.all();
  if (ending) registers.set(arch::kProgramCounter, ending->pc);
  // Whatever wrote the core has first broken each wait.
  return {thread.tid,
          {.registers = registers,
           .call = ending ? std::optional(ending->call) : std::nullopt,
           .waiting = ending && arch::is_broken_wait(ending->result),
           .thread_pointer = thread.registers.thread_pointer(),
           .vector_registers = thread.vector_registers,
           .thread_name = process.core().notes().name}};
}

void note_gaps(const CoreFile& core, const std::string& path, Remarks& remarks) {
  if (core.whole_size() > core.file().size()) {
    remarks.notes.insert(
        fmt::format("{} is truncated: it has {} of {} bytes, so stacks and threads may be missing. Check "
                    "`ulimit -c` and the free space.",
                    path, core.file().size(), core.whole_size()));
  } else if (core.notes().files.empty()) {
    remarks.notes.insert(fmt::format("{} does not list its process's files, so nothing has a name.", path));
  }
}

}  // namespace

CoreReading read_cores(const std::vector<std::string>& paths, const FilePlaces& places,
                       const SymbolOptions& symbols) {
  allow_many_descriptors();
  std::vector<StillProcess> processes;
  std::set<std::pair<dev_t, ino_t>> seen;
  std::set<std::pair<std::string, std::string>> problems;
  Remarks remarks;
  bool is_whole = true;
  for (const std::string& path : paths) {
    std::unique_ptr<CoreProcess> process;
    try {
      process = std::make_unique<CoreProcess>(path, places);
    } catch (const Error& error) {
      // One rank's core may have found the disk full.
      if (processes.empty() && &path == &paths.back()) throw;
      tell(error);
      is_whole = false;
      continue;
    }
    const CoreFile& core = process->core();
    if (!seen.emplace(core.file().status().st_dev, core.file().status().st_ino).second) continue;
    note_gaps(core, path, remarks);
    for (const auto& [module, problem] : process->problems()) {
      if (module == process->program_path()) remarks.notes.insert(problem);
      problems.emplace(module, problem);
    }
    StillProcess& still = processes.emplace_back(StillProcess{.identity = identify(*process)});
    for (const CoreThread& thread : core.notes().threads)
      still.threads.push_back(still_thread(thread, *process));
    std::ranges::sort(still.threads, {}, &StillThread::tid);
    still.view = std::move(process);
  }

  Recording recording = record_still_processes(std::move(processes), symbols, std::move(remarks));
  // A process maps many files that none of its stacks is in.
  for (const auto& [module, problem] : problems) {
    if (std::ranges::count(recording.modules, module, &Module::path) > 0 &&
        std::ranges::count(recording.notes, problem) == 0) {
      recording.notes.push_back(problem);
    }
  }
  return {std::move(recording), is_whole};
}

}  // namespace stackshot
