#pragma once

// Numbers and lists, as findings and views both word them.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace stackshot {

/// A share in whole points. Only none is "0" and only all is "100".
std::string points(double share);
std::string duration_text(double seconds);
/// "1 thread", "2 threads".
std::string counted(std::size_t number, std::string_view noun);
std::string joined(const std::vector<std::string>& parts, std::string_view separator);
/// A name or path that is too long for a sentence keeps its two ends.
std::string short_text(std::string_view text);

}  // namespace stackshot
