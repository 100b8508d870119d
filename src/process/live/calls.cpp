#include "stackshot/process/live/calls.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <climits>

#include "stackshot/arch/syscalls.hpp"
#include "stackshot/process/live/sockets.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

/// No call moves more at once: read(2), NOTES.
constexpr std::uint64_t kLargestTransfer = 0x7ffff000;

}  // namespace

CallInspector::CallInspector(const LiveProcess& process, pid_t tid, const arch::Syscall& call)
    : process_(process), tid_(tid), call_(call), operands_(arch::operands_of(call)) {}

std::string CallInspector::descriptor_link(int descriptor) const {
  return process_.link(fmt::format("task/{}/fd/{}", tid_, descriptor)).value_or("");
}

std::string CallInspector::object() const {
  if (operands_.path.value_or(0) != 0) {
    std::array<char, PATH_MAX> bytes;
    ByteReader reader({bytes.data(), process_.read_some(*operands_.path, bytes)});
    const std::string_view path = reader.c_string();
    if (!reader.ok() || !path.empty()) return std::string(path);
  }
  if (const auto [start, end] = operands_.socket_address;
      start != 0 && end - start <= sizeof(sockaddr_storage)) {
    return socket_address_text(process_.memory(start, end - start));
  }
  if (const auto polled =
          operands_.lone_pollfd ? process_.value<pollfd>(*operands_.lone_pollfd) : std::nullopt) {
    return descriptor_link(polled->fd);
  }
  return operands_.descriptor ? descriptor_link(*operands_.descriptor) : "";
}

std::optional<std::uint64_t> CallInspector::bytes_in(AddressRange iovecs) const {
  if (iovecs.end - iovecs.start > IOV_MAX * sizeof(iovec)) return std::nullopt;
  const std::string pieces = process_.memory(iovecs.start, iovecs.end - iovecs.start);
  if (pieces.empty()) return std::nullopt;
  std::uint64_t bytes = 0;
  for (ByteReader reader(pieces); !reader.rest().empty();) bytes += reader.read<iovec>().iov_len;
  return bytes;
}

std::optional<std::uint64_t> CallInspector::bytes_asked() const {
  if (const auto message = operands_.msghdr ? process_.value<msghdr>(*operands_.msghdr) : std::nullopt) {
    const auto start = reinterpret_cast<Address>(message->msg_iov);
    return bytes_in({start, start + message->msg_iovlen * sizeof(iovec)});
  }
  return operands_.iovecs.start != 0 ? bytes_in(operands_.iovecs) : operands_.bytes;
}

bool CallInspector::is_nonblocking(int descriptor) const {
  const std::string about = process_.read(fmt::format("task/{}/fdinfo/{}", tid_, descriptor)).value_or("");
  return (parse_integer<int>(field(about, "flags"), 8).value_or(0) & O_NONBLOCK) != 0;
}

/// Only a copy of the descriptor tells, which needs Linux 5.6: pidfd_getfd(2).
std::uint64_t CallInspector::low_water_mark(int descriptor) const {
  const Descriptor owner(static_cast<int>(::syscall(SYS_pidfd_open, process_.pid(), 0)));
  const Descriptor socket(static_cast<int>(::syscall(SYS_pidfd_getfd, owner.get(), descriptor, 0)));
  unsigned mark = 1;
  socklen_t size = sizeof mark;
  ::getsockopt(socket.get(), SOL_SOCKET, SO_RCVLOWAT, &mark, &size);
  return mark;
}

bool CallInspector::was_cut_short(long result) const {
  const arch::Shortening shortening = arch::shortening_of(call_);
  if (result <= 0 || shortening == arch::Shortening::never) return false;
  const auto moved = static_cast<std::uint64_t>(result);
  const std::uint64_t asked = operands_.items ? *operands_.items : bytes_asked().value_or(0);
  if (moved >= std::min(asked, kLargestTransfer)) return false;
  if (!operands_.descriptor) return true;
  const int descriptor = *operands_.descriptor;
  if (shortening == arch::Shortening::unless_nonblocking) return !is_nonblocking(descriptor);
  const std::string link = descriptor_link(descriptor);
  if (link.starts_with("socket:")) return !is_nonblocking(descriptor) && moved < low_water_mark(descriptor);
  return link == "/dev/zero" || link == "/dev/full" || link == "/dev/random" || link == "/dev/urandom";
}

}  // namespace stackshot
