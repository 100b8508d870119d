#include "stackshot/capture/ptrace/open_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>

#include "stackshot/support/text.hpp"

namespace stackshot {

OpenFile::OpenFile(const LiveProcess& process, pid_t tid, std::uint64_t descriptor)
    : process_(process),
      tid_(tid),
      descriptor_(static_cast<int>(descriptor)),
      link_(process.link(path("fd")).value_or("")) {}

std::string OpenFile::path(const char* folder) const {
  return fmt::format("task/{}/{}/{}", tid_, folder, descriptor_);
}

OpenFile::Kind OpenFile::kind_by_name() const {
  if (link_.starts_with("pipe:")) return Kind::pipe;
  if (link_.starts_with("socket:")) return Kind::socket;
  // The process may have another root.
  const std::string_view name = slice(link_, link_.rfind("/dev/"));
  if (name == "/dev/zero" || name == "/dev/full" || name == "/dev/random" || name == "/dev/urandom")
    return Kind::generator;
  const bool is_terminal = name.starts_with("/dev/tty") || name.starts_with("/dev/pts/") ||
                           name == "/dev/ptmx" || name == "/dev/console";
  return is_terminal ? Kind::terminal : Kind::unknown;
}

OpenFile::Kind OpenFile::kind() const {
  const Kind named = kind_by_name();
  if (named == Kind::pipe || named == Kind::socket) return named;
  struct stat status {};
  if (::fstat(process_.open_file(path("fd"), O_PATH).get(), &status) != 0) return Kind::unknown;
  if (S_ISFIFO(status.st_mode)) return Kind::pipe;
  if (S_ISREG(status.st_mode) || S_ISBLK(status.st_mode)) return Kind::stored;
  return named == Kind::unknown ? Kind::other_device : named;
}

bool OpenFile::is_nonblocking() const {
  const std::string about = process_.read(path("fdinfo")).value_or("");
  return (parse_integer<int>(field(about, "flags"), 8).value_or(0) & O_NONBLOCK) != 0;
}

bool OpenFile::is_stream() const {
  std::array<char, 32> name{};
  ::getxattr(fmt::format("/proc/{}/{}", process_.pid(), path("fd")).c_str(), "system.sockprotoname",
             name.data(), name.size() - 1);
  const std::string_view protocol = name.data();
  if (protocol != "UNIX") return protocol.find("TCP") != std::string_view::npos || protocol == "UNIX-STREAM";
  // Before Linux 5.15 that name is for every type. The table has the type, the state and then the inode.
  const std::string inode = link_.substr(sizeof "socket:", link_.size() - sizeof "socket:" - 1);
  const std::string table = process_.read(fmt::format("task/{}/net/unix", tid_)).value_or("");
  const std::size_t row = table.find(fmt::format(" 0001 03 {:>5}", inode));
  const std::size_t end = row + sizeof " 0001 03" + std::max<std::size_t>(inode.size(), 5);
  return row != std::string::npos && (table[end] == ' ' || table[end] == '\n');
}

template <typename Value>
std::optional<Value> OpenFile::socket_option(int option) {
  if (!copy_) {
    const Descriptor owner(static_cast<int>(::syscall(SYS_pidfd_open, process_.pid(), 0)));
    copy_.emplace(static_cast<int>(::syscall(SYS_pidfd_getfd, owner.get(), descriptor_, 0)));
  }
  Value value{};
  socklen_t size = sizeof value;
  return ::getsockopt(copy_->get(), SOL_SOCKET, option, &value, &size) == 0 ? std::optional(value)
                                                                            : std::nullopt;
}

std::optional<std::uint64_t> OpenFile::low_water_mark() { return socket_option<unsigned>(SO_RCVLOWAT); }

std::optional<Duration> OpenFile::timeout(int option) {
  const auto time = socket_option<timeval>(option);
  if (!time) return std::nullopt;
  return std::chrono::seconds(std::min<time_t>(time->tv_sec, INT32_MAX)) +
         std::chrono::microseconds(time->tv_usec);
}

}  // namespace stackshot
