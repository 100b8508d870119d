#pragma once

// What a core file says beside memory: elf(5), "Notes (Nhdr)", and the structures of <sys/procfs.h>.

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "stackshot/arch/registers.hpp"
#include "stackshot/process/process_view.hpp"

namespace stackshot {

struct Note {
  std::string_view owner;
  std::uint32_t type = 0;
  std::string_view value;
};

/// The whole ones, up to the first that is cut short.
std::vector<Note> split_notes(std::string_view bytes);

struct CoreThread {
  pid_t tid = 0;
  arch::KernelRegisters registers;
  std::string vector_registers;
};

struct CoreNotes {
  pid_t pid = 0;
  pid_t parent = 0;
  uid_t owner = 0;
  std::string name;
  std::string command_line;  // Its first 80 bytes, with spaces between the words.
  std::string auxiliary_vector;
  std::vector<CoreThread> threads;
  bool by_debugger = false;
  int fatal_signal = 0;  // The first thread got it. 0 where a debugger wrote the core of a sound process.
  std::vector<Mapping> files;  // Each has only its range, offset and path, which may end in " (deleted)".

  /// An entry of the auxiliary vector, or 0.
  Address auxiliary(std::uint64_t tag) const;
};

CoreNotes parse_core_notes(std::string_view bytes);

}  // namespace stackshot
