#pragma once

// The sorted index of a module's unwind entries. libunwind aborts on a header that it does not expect, and
// a static program may have none, so we read or build the index and hand over only its rows.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "stackshot/support/bytes.hpp"

namespace stackshot {

struct FrameIndexRow {
  std::int32_t function;  // Both count from the index's base.
  std::int32_t entry;
};

/// The rows of an .eh_frame_hdr, whose base is its own address. Nothing unless it is of the usual form.
std::optional<std::string_view> rows_in_header(std::string_view header);

/// The same rows made from .eh_frame itself, whose base is that section's address.
std::string rows_from_entries(std::string_view eh_frame, Address address);

/// The instructions of the entry at an address, as a part of what `bytes_from` gives for that address.
std::string_view rules_of_entry(Address entry, const std::function<std::string_view(Address)>& bytes_from);

}  // namespace stackshot
