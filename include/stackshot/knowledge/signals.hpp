#pragma once

#include <string>

namespace stackshot {

/// "SIGSEGV", or "signal 40".
std::string signal_name(int signal);

/// Whether the signal ends a process for a fault or a limit, and not because it is no longer wanted.
bool is_crash(int signal);

}  // namespace stackshot
