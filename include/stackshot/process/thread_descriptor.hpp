#pragma once

// glibc's `struct pthread`, which a thread pointer points to. It starts with a `tcbhead_t`: "ELF Handling For
// Thread-Local Storage", section 3.4.6.

#include "stackshot/process/process_view.hpp"

namespace stackshot {

/// The place of the id that the thread has in its own PID namespace.
inline constexpr Address kIdInDescriptor = 0x2d0;

inline bool is_thread_descriptor(const ProcessView& process, Address address) {
  constexpr Address kSelf = 16;
  return process.value<Address>(address) == address && process.value<Address>(address + kSelf) == address;
}

}  // namespace stackshot
