#include "stackshot/process/live/calls.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include <array>
#include <climits>

#include "stackshot/process/live/sockets.hpp"

namespace stackshot {

CallInspector::CallInspector(const LiveProcess& process, pid_t tid, const arch::Syscall& call)
    : process_(process), tid_(tid), operands_(arch::operands_of(call)) {}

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

}  // namespace stackshot
