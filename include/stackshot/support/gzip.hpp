#pragma once

#include <string>
#include <string_view>

namespace stackshot {

/// The bytes as a .gz file holds them.
std::string gzip(std::string_view bytes);

}  // namespace stackshot
