#include "stackshot/support/nameless_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <cstdlib>
#include <string>

namespace stackshot {

Descriptor nameless_file() {
  if (Descriptor in_memory{::memfd_create("stackshot", MFD_CLOEXEC)}) return in_memory;
  // That call needs Linux 3.17.
  return nameless_file_on_disk();
}

Descriptor nameless_file_on_disk() {
  const char* folder = std::getenv("TMPDIR");
  std::string path =
      std::string(folder != nullptr && *folder != '\0' ? folder : "/var/tmp") + "/stackshot-XXXXXX";
  Descriptor file(::mkostemp(path.data(), O_CLOEXEC));
  if (file) ::unlink(path.c_str());
  return file;
}

}  // namespace stackshot
