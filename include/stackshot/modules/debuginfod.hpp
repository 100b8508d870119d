#pragma once

// The only code that uses the network.

#include <string>

#include "stackshot/support/descriptor.hpp"

namespace stackshot {

/// Throws where the client is missing or no server is named.
void check_debuginfod();

struct Fetched {
  Descriptor file;
  std::string failure;  // Why the servers gave no answer. Empty where they did, even if that was no.
};

/// The debug file for a build ID, from the servers in DEBUGINFOD_URLS. A long wait is announced, with `name`.
/// Once the servers have failed to answer, they are not asked again.
Fetched fetch_debug_file(const std::string& build_id, const std::string& name);

/// Ends a wait for the servers within a second, and prevents all later ones. Safe in any thread or handler.
void stop_debuginfod();

}  // namespace stackshot
