#pragma once

#include <string>
#include <vector>

namespace stackshot::cli {

/// Throws unless a page that is made of these recordings can be written under this name.
void check_page_name(const std::string& output, const std::vector<std::string>& recordings);

}  // namespace stackshot::cli
