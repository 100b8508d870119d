#include "stackshot/support/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <zlib.h>

#include <array>
#include <cerrno>

#include "stackshot/support/descriptor.hpp"
#include "stackshot/support/writing_door.hpp"

namespace stackshot {

std::optional<std::string> read_all(int fd, std::size_t limit) {
  struct stat status {};
  const std::size_t stated = ::fstat(fd, &status) == 0 ? static_cast<std::size_t>(status.st_size) : 0;
  std::string bytes;
  constexpr std::size_t kRoomToAppend = 128;  // Spares a parser that pads the text a copy of it.
  if (stated <= limit) bytes.reserve(stated + kRoomToAppend);
  std::array<char, 16384> block;
  while (stated <= limit && bytes.size() <= limit) {
    const ssize_t size = ::read(fd, block.data(), block.size());
    if (size == 0) return bytes;
    if (size < 0 && errno != EINTR) return std::nullopt;
    if (size > 0) bytes.append(block.data(), static_cast<std::size_t>(size));
  }
  errno = EFBIG;
  return std::nullopt;
}

std::optional<std::string> read_file(const std::string& path, std::size_t limit) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file ? read_all(file.get(), limit) : std::nullopt;
}

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t size = ::write(fd, bytes.data(), bytes.size());
    if (size < 0 && errno != EINTR) return false;
    if (size > 0) bytes.remove_prefix(static_cast<std::size_t>(size));
  }
  return true;
}

void print(std::string_view text) {
  // A reader that has left, as `head` does, has all that it wanted.
  if (!write_all(STDOUT_FILENO, text) && errno != EPIPE) throw write_error("standard output", errno);
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::uint32_t checksum(std::string_view bytes) {
  return static_cast<std::uint32_t>(::crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

}  // namespace stackshot
