#pragma once

#include <map>

#include "stackshot/debuginfo/entries.hpp"

namespace stackshot {

/// As DebugInfo::scalars_at.
std::map<std::int64_t, std::uint32_t> scalars_in_frame(Dwarf_Die function, Address address,
                                                       std::optional<std::int64_t> frame_pointer);

}  // namespace stackshot
