#pragma once

#include <string_view>

namespace stackshot {

/// A file that was built into the program, by its path under share/.
std::string_view asset(std::string_view name);

}  // namespace stackshot
