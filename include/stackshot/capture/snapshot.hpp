#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stackshot/arch/registers.hpp"
#include "stackshot/process/memory_copy.hpp"
#include "stackshot/support/clock.hpp"

namespace stackshot {

/// What the kernel has counted for a thread since it began.
struct ThreadCounters {
  Duration user{};
  Duration kernel{};
  Duration queued{};        // Ready to run, without a processor.
  Duration running{};       // Finer than the sum of the first two.
  std::uint64_t turns = 0;  // On a processor.
  std::uint64_t page_faults = 0;
};

/// One thread's registers and stack bytes at one moment.
struct Snapshot {
  /// How the snapshot came about, where the thread did not keep still for it.
  enum class Care : std::uint8_t {
    none,
    glimpsed,  // It was not stopped. The registers and the stack are of one moment, but the stack may be
               // short.
    searched,  // It ran in the kernel, and its call was sought on its stack. Without registers, none was
               // found.
  };

  Time taken;
  arch::Registers registers;
  std::optional<arch::Syscall> call;
  bool waiting = false;
  bool stopped = false;  // By job control.
  bool in_page_fault = false;
  Care care = Care::none;
  std::optional<Address> thread_pointer;  // Unknown for a thread that was not stopped.
  std::string vector_registers;           // xmm0 to xmm15, 16 bytes each. Empty unless a reader wants them.

  std::string thread_name;
  std::optional<ThreadCounters> counters;
  std::string object;  // What the call acts on, as procfs or the call itself names it.
  std::optional<std::uint64_t> bytes_asked;

  /// The stack in use and, for a handler on an alternate stack, the one that it interrupted.
  std::vector<MemoryCopy> stacks;

  LibraryHeads library_heads;
  /// What the readers of runtimes copied at the same moment.
  std::vector<MemoryCopy> runtime_memory;
  /// Where the thread was glimpsed or searched, that was copied just after the moment, and this just before.
  std::vector<MemoryCopy> earlier_runtime_memory;

  /// All of it is of one moment.
  bool was_still() const { return care == Care::none; }

  /// The stack's bytes from an address up, or none.
  std::string_view from(Address address) const { return bytes_from(stacks, address); }
};

}  // namespace stackshot
