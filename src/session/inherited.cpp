#include "stackshot/session/inherited.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>

#include "stackshot/support/descriptor.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {

void release_inherited_descriptors(const std::string& kept) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    const int descriptor = parse_integer<int>(entry.path().filename().string()).value_or(0);
    // All that we open ourselves is closed by an exec.
    const bool is_inherited = (::fcntl(descriptor, F_GETFD) & FD_CLOEXEC) == 0;
    if (descriptor > STDERR_FILENO && is_inherited && !is_same_file(descriptor, kept)) ::close(descriptor);
  }
}

void release_streams(std::initializer_list<int> streams) {
  const Descriptor nothing(::open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int stream : streams) ::dup2(nothing.get(), stream);
}

bool is_same_file(int descriptor, const std::string& path) {
  struct stat open {};
  struct stat named {};
  return ::fstat(descriptor, &open) == 0 && ::stat(path.c_str(), &named) == 0 &&
         open.st_dev == named.st_dev && open.st_ino == named.st_ino;
}

}  // namespace stackshot
