#pragma once

#include "stackshot/process/process_view.hpp"

namespace stackshot {

/// Whether the module with this bias was loaded along with the program, and so can never be unloaded.
/// False where the dynamic linker's list of modules does not show that.
bool is_loaded_with_program(const ProcessView& process, Address bias);

}  // namespace stackshot
