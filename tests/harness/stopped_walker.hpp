#pragma once

#include <sys/ptrace.h>

#include <stdexcept>

#include "stackshot/arch/stop.hpp"
#include "stackshot/capture/stack_copier.hpp"
#include "stackshot/process/live/live_process.hpp"
#include "stackshot/unwind/unwinder.hpp"

namespace stackshot::test {

/// Walks a process that the test has stopped, with the product's parts but not its sampler.
class StoppedWalker {
 public:
  explicit StoppedWalker(pid_t pid) : process_(*LiveProcess::open(pid)), space_(process_, finder_, remarks_) {
    space_.refresh();
  }

  AddressSpace& space() { return space_; }

  Snapshot snapshot() {
    const auto stopped = arch::read_registers(process_.pid());
    if (!stopped) throw std::runtime_error("the target is not stopped");
    const arch::KernelRegisters& kernel = *stopped;
    const StackBounds bounds(space_.layout());
    copier_.prepare(bounds);
    copier_.copy(process_.pid(), kernel.all().sp(), bounds);
    Snapshot copied{.taken = Clock::now(), .registers = kernel.all()};
    copier_.fill(copied);
    copied.vector_registers = arch::read_vector_registers(process_.pid());
    return copied;
  }

  Walk walk(const Snapshot& copied) { return unwinder_.walk(copied, space_, 0); }
  Walk walk() { return walk(snapshot()); }

 private:
  LiveProcess process_;
  ModuleFinder finder_;
  Remarks remarks_;
  AddressSpace space_;
  StackCopier copier_;
  Unwinder unwinder_;
};

}  // namespace stackshot::test
