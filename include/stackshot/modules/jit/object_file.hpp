#pragma once

// The ELF objects that a JIT registers for debuggers. Such an object is not linked: the JIT has only noted in
// its section headers where each section was put.

#include <string>
#include <vector>

#include "stackshot/process/process_view.hpp"

namespace stackshot {

/// Where the code is of the object that lies at `place` in a process.
std::vector<AddressRange> code_of_object(const ProcessView& process, AddressRange place);

/// The object as a program with fixed addresses, which holds its code as it is in the process. So all that
/// reads modules can read it. Empty where it is no ELF file.
std::string link_object(std::string object, const ProcessView& process);

}  // namespace stackshot
