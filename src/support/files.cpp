#include "stackshot/support/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <zlib.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <random>

#include "stackshot/support/descriptor.hpp"
#include "stackshot/support/error.hpp"

namespace stackshot {
namespace {

namespace fs = std::filesystem;

Error write_error(const std::string& path, int error_number) {
  const char* remedy = "Choose a path that you may write to.";
  if (error_number == ENOENT) remedy = "Create the folder first, or choose another path.";
  if (error_number == EISDIR) remedy = "Name a file inside that folder.";
  if (error_number == ENOSPC || error_number == EDQUOT || error_number == EFBIG) {
    remedy = "Free some space, or choose a path on another disk.";
  }
  return {fmt::format("cannot write {}: {}", path, system_message(error_number)), remedy};
}

bool is_device_or_pipe(const std::string& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

/// A new file beside the one that it is to replace. It is removed unless it does.
class Replacement {
 public:
  explicit Replacement(const std::string& path) : path_(path) {
    std::error_code error;
    destination_ = fs::weakly_canonical(path, error);  // A symbolic link stays one.
    if (error || path.empty()) throw write_error(path, error ? error.value() : ENOENT);
    if (path.ends_with('/') || fs::is_directory(destination_, error)) throw write_error(path, EISDIR);
    if (::access(destination_.c_str(), W_OK) != 0 && errno != ENOENT) throw write_error(path, errno);
    temporary_ = destination_.parent_path() / fmt::format(".stackshot-{:08x}.tmp", std::random_device()());
    file_ = Descriptor(::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (!file_) throw write_error(path, errno);
  }
  Replacement(const Replacement&) = delete;
  ~Replacement() { ::unlink(temporary_.c_str()); }

  void commit(std::string_view bytes) const {
    struct stat old {};
    if (::stat(destination_.c_str(), &old) == 0) ::fchmod(file_.get(), old.st_mode & 0777);
    if (!write_all(file_.get(), bytes) || ::fsync(file_.get()) != 0 ||
        ::rename(temporary_.c_str(), destination_.c_str()) != 0) {
      throw write_error(path_, errno);
    }
  }

 private:
  std::string path_;
  fs::path destination_;
  fs::path temporary_;
  Descriptor file_;
};

}  // namespace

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

void write_atomically(const std::string& path, std::string_view bytes) {
  if (!is_device_or_pipe(path)) return Replacement(path).commit(bytes);
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (!file || !write_all(file.get(), bytes)) throw write_error(path, errno);
}

void check_writable(const std::string& path) {
  if (!is_device_or_pipe(path)) {
    const Replacement trial(path);
  } else if (::access(path.c_str(), W_OK) != 0) {
    throw write_error(path, errno);
  }
}

void print(std::string_view text) {
  // A reader that has left, as `head` does, has all that it wanted.
  if (!write_all(STDOUT_FILENO, text) && errno != EPIPE) throw write_error("standard output", errno);
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string without_dots(const std::string& path) {
  const std::filesystem::path plain = std::filesystem::path(path).lexically_normal();
  std::error_code error;
  if (!path.starts_with('/') || path.find("/../") == std::string::npos ||
      std::filesystem::equivalent(path, plain, error)) {
    return plain;
  }
  const std::filesystem::path real = std::filesystem::canonical(path, error);
  return error ? plain : real;
}

std::uint32_t checksum(std::string_view bytes) {
  return static_cast<std::uint32_t>(::crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

}  // namespace stackshot
