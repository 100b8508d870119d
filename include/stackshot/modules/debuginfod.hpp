#pragma once

// The only code that uses the network.

#include <string>

#include "stackshot/support/descriptor.hpp"

namespace stackshot {

/// Throws where the client library is missing or no server is named.
void check_debuginfod();

/// The debug file for a build ID, from the servers in DEBUGINFOD_URLS.
Descriptor fetch_debug_file(const std::string& build_id);

}  // namespace stackshot
