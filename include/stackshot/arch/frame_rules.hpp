#pragma once

#include <string>
#include <string_view>

namespace stackshot::arch {

/// An unwind entry's instructions in a form of the same size that libunwind can follow. Empty where they
/// need no change.
std::string portable_frame_rules(std::string_view rules);

}  // namespace stackshot::arch
