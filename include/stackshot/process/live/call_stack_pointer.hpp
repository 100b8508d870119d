#pragma once

// Before Linux 4.1, x86-64's entry to a system call kept the stack pointer apart from the other registers.
// The `syscall` file then shows that of some earlier interrupt, and only `stat` has the true one.

#include <string_view>

#include "stackshot/arch/registers.hpp"

namespace stackshot {

/// True before Linux 4.9, since when `stat` shows zero.
bool stat_has_stack_pointer();

/// The field `kstkesp`, which holds for a thread that waits in a system call. 0 for one that has exited.
Address parse_stack_pointer(std::string_view stat);

}  // namespace stackshot
