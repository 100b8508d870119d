#pragma once

#include "stackshot/process/process_view.hpp"

namespace stackshot {

/// Whether the module with this bias was loaded along with the program, and so can never be unloaded.
/// False where the dynamic linker's list of modules does not show that.
bool is_loaded_with_program(const ProcessView& process, Address bias, const std::vector<Mapping>& all);

/// The program that the process runs. For `ld.so ./solver` that is solver, once ld.so has mapped it.
std::string true_program_path(const ProcessView& process);

/// Whether a file's mapping is of that program.
bool is_program(const ProcessView& process, const Mapping& mapping, const std::vector<Mapping>& all);

}  // namespace stackshot
