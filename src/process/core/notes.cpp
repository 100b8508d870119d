#include "stackshot/process/core/notes.hpp"

#include <elf.h>
#include <sys/procfs.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstddef>
#include <cstring>
#include <set>

#include "stackshot/arch/stop.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

/// Those whose action is "Core" in signal(7).
constexpr std::array kCoreSignals = {SIGABRT, SIGBUS, SIGFPE,  SIGILL,  SIGQUIT,
                                     SIGSEGV, SIGSYS, SIGTRAP, SIGXCPU, SIGXFSZ};

std::string_view up_to_zero(std::string_view text) { return text.substr(0, text.find('\0')); }

/// NT_FILE has a count, the unit of its offsets, that many ranges with offsets, and then that many paths.
std::vector<Mapping> parse_files(std::string_view value) {
  ByteReader reader(value);
  const auto count = reader.read<std::uint64_t>();
  const auto unit = reader.read<std::uint64_t>();
  using Entry = std::array<std::uint64_t, 3>;
  ByteReader entries(reader.take(std::min<std::uint64_t>(count, value.size()) * sizeof(Entry)));
  std::vector<Mapping> files;
  while (!entries.rest().empty()) {
    const auto [start, end, offset] = entries.read<Entry>();
    const std::string_view path = reader.c_string();
    if (start < end && !path.empty())
      files.push_back({.range = {start, end}, .offset = offset * unit, .path = std::string(path)});
  }
  return files;
}

void take_identity(CoreNotes& notes, const elf_prpsinfo& process) {
  notes.pid = process.pr_pid;
  notes.parent = process.pr_ppid;
  notes.owner = process.pr_uid;
  notes.name = up_to_zero({process.pr_fname, sizeof process.pr_fname});
  notes.command_line = trim(up_to_zero({process.pr_psargs, sizeof process.pr_psargs}));
}

}  // namespace

std::vector<Note> split_notes(std::string_view bytes) {
  std::vector<Note> notes;
  ByteReader reader(bytes);
  const auto take_padded = [&](std::uint64_t size) {
    return reader.take((size + 3) / 4 * 4).substr(0, size);
  };
  while (!reader.rest().empty()) {
    const auto header = reader.read<Elf64_Nhdr>();
    const std::string_view owner = up_to_zero(take_padded(header.n_namesz));
    const std::string_view value = take_padded(header.n_descsz);
    if (reader.ok() && !owner.empty()) notes.push_back({owner, header.n_type, value});
  }
  return notes;
}

Address CoreNotes::auxiliary(std::uint64_t tag) const {
  for (ByteReader reader(auxiliary_vector); !reader.rest().empty();) {
    const auto [found, value] = reader.read<std::array<std::uint64_t, 2>>();
    if (found == tag) return value;
  }
  return 0;
}

CoreNotes parse_core_notes(std::string_view bytes) {
  CoreNotes notes;
  std::set<pid_t> tids;
  int signal = 0;
  for (const Note& note : split_notes(bytes)) {
    notes.by_debugger |= note.owner == "GDB";
    // A thread's other notes follow its NT_PRSTATUS.
    if (note.owner == "LINUX" && note.type == NT_ARM_TLS && !notes.threads.empty())
      notes.threads.back().registers.thread_register = value_at<Address>(note.value, 0).value_or(0);
    if (note.owner != "CORE") continue;
    if (note.type == NT_AUXV) notes.auxiliary_vector = note.value;
    if (note.type == NT_FILE) notes.files = parse_files(note.value);
    if (const auto process = value_at<elf_prpsinfo>(note.value, 0); process && note.type == NT_PRPSINFO)
      take_identity(notes, *process);
    if (note.type == NT_FPREGSET && !notes.threads.empty())
      notes.threads.back().vector_registers = arch::vector_registers_in(note.value);
    const auto status = value_at<elf_prstatus>(note.value, 0);
    if (!status || note.type != NT_PRSTATUS || status->pr_pid <= 0 || !tids.insert(status->pr_pid).second)
      continue;
    if (notes.threads.empty()) signal = status->pr_cursig;
    CoreThread& thread = notes.threads.emplace_back(CoreThread{status->pr_pid});
    static_assert(sizeof thread.registers.raw == sizeof status->pr_reg);
    std::memcpy(&thread.registers.raw, status->pr_reg, sizeof status->pr_reg);
  }
  if (notes.pid <= 0 && !tids.empty()) notes.pid = *tids.begin();
  const bool is_breakpoint = notes.by_debugger && signal == SIGTRAP;
  if (std::ranges::count(kCoreSignals, signal) > 0 && !is_breakpoint) notes.fatal_signal = signal;
  return notes;
}

}  // namespace stackshot
