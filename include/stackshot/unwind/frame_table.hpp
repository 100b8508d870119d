#pragma once

#include <memory>
#include <optional>

#include "stackshot/capture/snapshot.hpp"
#include "stackshot/modules/elf_file.hpp"

namespace stackshot {

struct Step {
  enum class Kind {
    stepped,
    outermost,  // The table says that nothing called this frame.
    no_entry,
    needs_register,
    needs_memory,
    damaged,
  };

  Kind kind = Kind::damaged;
  arch::Registers caller;
  int register_needed = 0;
  Address memory_needed = 0;
};

/// One module's unwind table, read by libunwind. It works in the module's own addresses, so what libunwind
/// caches holds in every process and cannot outlive the module. It takes one step at a time, so that the
/// walk, not libunwind, decides what to do where a table does not help.
class FrameTable {
 public:
  explicit FrameTable(const ElfFile& elf);
  /// For the entries of a .debug_frame, in place of the module's own.
  FrameTable(const ElfFile& elf, std::string_view debug_frame);
  FrameTable(const FrameTable&) = delete;
  ~FrameTable();

  Step step(Address address, const arch::Registers& registers, const Snapshot& snapshot);

  /// The code that the entry for an address covers.
  std::optional<AddressRange> function_at(Address address);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace stackshot
