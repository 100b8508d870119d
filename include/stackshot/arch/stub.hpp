#pragma once

// The stub is the code that makes the rest of a call which a stop has cut. It runs in the target, after we
// have let go, so our death can do it no harm. It knows no call: it follows a few steps that lie in its frame
// on the thread's stack, restores the registers, and jumps back with the whole count.
//
// The calls are made at a gate, a few bytes that can lie apart from the rest. To an unwinder, a thread there
// is in a function with no frame, which was called as a signal handler by the code that made the first call.

#include <poll.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include <array>
#include <ctime>
#include <string>

#include "stackshot/arch/stop.hpp"

namespace stackshot::arch {

/// The stub makes the call and reads the 32 bits at `word`. If they are positive, it adds `base` and stores
/// that at `sum`, which does no harm if done twice.
struct StubStep {
  Syscall call;
  Address word = 0;
  Address sum = 0;
  std::uint64_t mask = 0;  // It goes on if these bits of outcome() are as wanted, which by default none are.
  std::uint64_t wanted = 1;
  std::int32_t base = 0;
  std::int32_t if_zero = 0;  // Stands for a result of 0.

  static std::uint64_t outcome(std::int32_t word, std::int32_t result) {
    return std::uint64_t{static_cast<std::uint32_t>(word)} << 32 | static_cast<std::uint32_t>(result);
  }
};

struct StubHome {
  Address gate = 0;
  Address code = 0;
};

struct StubWork {
  static constexpr std::uint64_t kMark = 0x6873'6b63'6174'739d;

  std::uint64_t mark = kMark;
  Address sp = 0;
  StubHome home;
  std::int32_t total = 0;   // The program gets this. If it is 0, it gets the last step's result.
  std::int32_t result = 0;  // Of the last step.
  std::int64_t unused_sum = 0;
  std::int64_t deadline = 0;  // In the ticks of our Clock, or 0.
  Syscall call;               // As the program made it.
  std::array<StubStep, 5> steps;

  // What the steps' arguments point to.
  pollfd polled{};
  timespec timeout{};
  std::array<iovec, 2> parts{};
  std::array<mmsghdr, 3> headers{};
  std::array<std::uint64_t, 3> ring_arguments{};
};

/// What the stub's stack pointer points to.
struct StubFrame {
  /// The program's registers, where an unwinder looks for them in a signal's frame.
  std::array<char, kHasLinkRegister ? 608 : 240> context{};
  StubWork work;
};

/// The stub's stack pointer, for a call that was made with this one.
inline Address stub_frame_below(Address sp) { return (sp - kRedZone - sizeof(StubFrame)) & ~Address{15}; }

/// The frame of a thread that is in the stub. `stack` has its bytes from the stack pointer up.
std::optional<StubFrame> stub_frame_of(const Registers& registers, std::string_view stack);

/// Go's stacks have no room for the frame, and its runtime finds its way by the pc. It expects signals, so it
/// always makes the rest of a call itself.
bool is_running_go(const KernelRegisters& registers, const ReadMemory& memory);

// The rest differs by processor.

/// Empty where the stub could not jump from `place` to the end of the program's call. It starts with a gate.
std::string stub_code(Address place, Address way_back);
std::size_t stub_size();
std::string_view gate_code();
/// The end of the unwind table's CIE for a function that has done nothing since it was called.
std::string_view rules_at_entry();

/// The step of a thread that is in the stub, or nothing, from its registers alone.
std::optional<std::size_t> stub_step_of(const KernelRegisters& registers);

/// `registers`, but as they are when the program's call returns this result.
KernelRegisters after_stub(const StubFrame& frame, KernelRegisters registers, long result);

/// The frame for work whose `sp` and `home` are set.
StubFrame stub_frame_for(const StubWork& work, const KernelRegisters& registers, const EndingCall& ending);

/// With one change of its registers, sends a thread to the first step. If a handler is to run first, the
/// program gets what the call had given.
void enter_stub(const Tracee& tracee, KernelRegisters registers, const StubWork& work);

}  // namespace stackshot::arch
