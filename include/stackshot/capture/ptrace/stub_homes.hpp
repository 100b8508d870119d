#pragma once

// The only code that writes to a target's memory.

#include <map>

#include "stackshot/arch/stub.hpp"
#include "stackshot/process/live/live_process.hpp"

namespace stackshot {

/// Writes only where the thread itself could.
bool write_data(const LiveProcess& process, pid_t tid, Address address, std::string_view bytes);

/// Puts the stub into a process, in bytes that nothing uses. Nothing leads there until a thread is sent, so
/// a write that our death cuts short does no harm, and nothing has to be taken out again.
class StubHomes {
 public:
  /// For a thread that we hold, whose call returns to `way_back`. Nothing where there is no room.
  std::optional<arch::StubHome> prepare(const LiveProcess& process, pid_t tid, Address way_back);

 private:
  /// By the way back. The bytes there are checked before each use, so one process's may serve another.
  std::map<Address, arch::StubHome> known_;
};

}  // namespace stackshot
