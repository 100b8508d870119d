#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace stackshot {

/// Everything that is left to read. On failure errno says why: EFBIG where there is more than `limit`.
std::optional<std::string> read_all(int fd, std::size_t limit);
/// For the system's own files. A path that a user, a target or a recording gave goes through
/// reading_door.hpp.
std::optional<std::string> read_file(const std::string& path, std::size_t limit);

/// False, with errno set, unless every byte was written.
bool write_all(int fd, std::string_view bytes);

/// Writes a result to standard output. Throws Error where it cannot.
void print(std::string_view text);

/// The part after the last slash.
std::string_view base_name(std::string_view path);

/// CRC-32, which is also what .gnu_debuglink holds.
std::uint32_t checksum(std::string_view bytes);

}  // namespace stackshot
