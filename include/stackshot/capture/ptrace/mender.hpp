#pragma once

#include "stackshot/capture/ptrace/stub_homes.hpp"

namespace stackshot {

/// Undoes what a stop has done to a system call, before the program sees it. Whenever we die, the thread is
/// left either with what the stop gave it, which is true if short, or on its way to the whole result.
class Mender {
 public:
  enum class Outcome : std::uint8_t { unharmed, mended, disturbed };

  Outcome mend(const LiveProcess& process, const arch::Tracee& tracee, const arch::KernelRegisters& registers,
               const arch::EndingCall& ending);

 private:
  StubHomes homes_;
};

}  // namespace stackshot
