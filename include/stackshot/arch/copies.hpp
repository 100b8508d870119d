#pragma once

#include <string_view>

namespace stackshot::arch {

/// Whether `code` has an instruction that copies one general register to another, by their DWARF numbers.
bool has_register_copy(std::string_view code, int from, int to);

}  // namespace stackshot::arch
