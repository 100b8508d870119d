#pragma once

// Whether a stop has cut a call, and the steps by which the stub makes the rest. It only reads.

#include "stackshot/arch/stub.hpp"
#include "stackshot/process/live/live_process.hpp"

namespace stackshot {

/// A call as the program made it, with what the program would now get.
struct CutCall {
  arch::Syscall call;
  long result = 0;
  Address sp = 0;

  // Where the stub was already at work on it:
  std::optional<Time> deadline;
  const arch::StubWork* earlier = nullptr;
  std::size_t step = 0;
  bool has_moved = false;  // Since that work was planned.
};

enum class Remedy : std::uint8_t {
  none,     // The result is the call's own.
  again,    // The same call, from the start.
  stub,     // The steps of `work`.
  expired,  // The socket's timeout has passed.
  impossible,
};

/// `work` is filled only for Remedy::stub, and not its `home`.
Remedy plan_rest(const LiveProcess& process, pid_t tid, const CutCall& cut,
                 std::optional<arch::StubWork>& work);

}  // namespace stackshot
