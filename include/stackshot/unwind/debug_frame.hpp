#pragma once

#include <string>
#include <string_view>

#include "stackshot/support/bytes.hpp"

namespace stackshot {

/// The entries of a .debug_frame as an .eh_frame at `address` would hold them, since libunwind reads only
/// that form for another process. Entries that cannot be rewritten are left out.
std::string as_eh_frame(std::string_view debug_frame, Address address);

}  // namespace stackshot
