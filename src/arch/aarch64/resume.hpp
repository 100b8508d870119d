#pragma once

#include "stackshot/arch/stop.hpp"

namespace stackshot::arch {

/// Gives a thread registers whose pc is at an svc, unless a real signal has a handler to run.
void resume_at_call(const Tracee& tracee, const KernelRegisters& registers);

}  // namespace stackshot::arch
