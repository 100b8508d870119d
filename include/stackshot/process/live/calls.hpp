#pragma once

// What a thread's system call acts on. It is asked while the thread cannot leave the call. A descriptor's
// link is made from the kernel's own memory, so a file system that hangs cannot hold us up.

#include <optional>
#include <string>

#include "stackshot/arch/operands.hpp"
#include "stackshot/process/live/live_process.hpp"

namespace stackshot {

class CallInspector {
 public:
  CallInspector(const LiveProcess& process, pid_t tid, const arch::Syscall& call);

  /// A path, a link such as "pipe:[77]", or an address. Empty where the call has none.
  std::string object() const;
  std::optional<std::uint64_t> bytes_asked() const;

 private:
  std::string descriptor_link(int descriptor) const;
  std::optional<std::uint64_t> bytes_in(AddressRange iovecs) const;

  const LiveProcess& process_;
  pid_t tid_;
  arch::Operands operands_;
};

}  // namespace stackshot
