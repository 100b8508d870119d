#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace stackshot {

/// Everything that is left to read. On failure errno says why: EFBIG where there is more than `limit`.
std::optional<std::string> read_all(int fd, std::size_t limit);
std::optional<std::string> read_file(const std::string& path, std::size_t limit);

/// False, with errno set, unless every byte was written.
bool write_all(int fd, std::string_view bytes);

/// Replaces the file in one step, so that a failure leaves the old one, or none. A device or a pipe is
/// written in place. Throws Error.
void write_atomically(const std::string& path, std::string_view bytes);

/// Throws the Error that write_atomically would, short of a full disk, and leaves nothing behind.
void check_writable(const std::string& path);

/// Writes a result to standard output. Throws Error where it cannot.
void print(std::string_view text);

/// The part after the last slash.
std::string_view base_name(std::string_view path);

/// The same file's path with no `.` or `..` in it. Symbolic links stay, but for those that a `..` leads out
/// of.
std::string without_dots(const std::string& path);

/// CRC-32, which is also what .gnu_debuglink holds.
std::uint32_t checksum(std::string_view bytes);

}  // namespace stackshot
