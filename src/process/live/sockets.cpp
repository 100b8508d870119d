#include "stackshot/process/live/sockets.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

/// A table takes milliseconds to read on a busy server, so we rest this many times as long before the next.
constexpr int kRestPerReading = 20;
constexpr std::size_t kMostKnown = 100'000;

std::string internet_text(std::string_view address, unsigned port) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  const bool is_old = address.size() == sizeof(in_addr);
  if (!is_old && address.size() != sizeof(in6_addr)) return {};
  ::inet_ntop(is_old ? AF_INET : AF_INET6, address.data(), text.data(), text.size());
  return is_old ? fmt::format("{}:{}", text.data(), port) : fmt::format("[{}]:{}", text.data(), port);
}

/// An abstract name starts with a zero: unix(7).
std::string unix_text(std::string_view path) {
  if (path.empty()) return {};
  return path[0] == '\0' ? fmt::format("unix @{}", path.substr(1, path.find('\0', 1) - 1))
                         : fmt::format("unix {}", path.substr(0, path.find('\0')));
}

/// A table writes an address as 32-bit words in hex, then a colon and the port.
std::pair<std::string, unsigned> parse_endpoint(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, ':');
  std::string address;
  for (std::size_t at = 0; at < parts[0].size(); at += 8) {
    const auto word = parse_integer<std::uint32_t>(parts[0].substr(at, 8), 16).value_or(0);
    address.append(reinterpret_cast<const char*>(&word), sizeof word);
  }
  return {address, parse_integer<unsigned>(parts.back(), 16).value_or(0)};
}

struct UnixSocket {
  std::string path;
  std::uint32_t peer = 0;
};

/// Nothing unless it is a Unix socket of our own network namespace: sock_diag(7).
std::optional<UnixSocket> ask_about_unix_socket(std::uint32_t inode) {
  const struct {
    nlmsghdr header;
    unix_diag_req body;
  } request{{.nlmsg_len = sizeof request, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
            {.sdiag_family = AF_UNIX,
             .udiag_ino = inode,
             .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER,
             .udiag_cookie = {~0U, ~0U}}};
  const Descriptor kernel(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  std::array<char, 1024> answer{};
  ::send(kernel.get(), &request, sizeof request, 0);
  const ssize_t size = ::recv(kernel.get(), answer.data(), answer.size(), MSG_DONTWAIT);
  ByteReader reader({answer.data(), size < 0 ? 0 : static_cast<std::size_t>(size)});
  if (reader.read<nlmsghdr>().nlmsg_type != SOCK_DIAG_BY_FAMILY) return std::nullopt;
  reader.read<unix_diag_msg>();
  UnixSocket found;
  while (!reader.rest().empty()) {
    const auto attribute = reader.read<nlattr>();
    const std::string_view value = reader.take(attribute.nla_len - sizeof attribute);
    reader.take(-value.size() % NLA_ALIGNTO);
    if (attribute.nla_type == UNIX_DIAG_NAME) found.path = value;
    if (attribute.nla_type == UNIX_DIAG_PEER) found.peer = value_at<std::uint32_t>(value, 0).value_or(0);
  }
  return found;
}

}  // namespace

std::string socket_address_text(std::string_view address) {
  const auto family = value_at<sa_family_t>(address, 0);
  if (family == AF_UNIX) return unix_text(address.substr(sizeof(sa_family_t)));
  const unsigned port = ntohs(value_at<in_port_t>(address, offsetof(sockaddr_in, sin_port)).value_or(0));
  if (family == AF_INET)
    return internet_text(slice(address, offsetof(sockaddr_in, sin_addr), sizeof(in_addr)), port);
  return family == AF_INET6
             ? internet_text(slice(address, offsetof(sockaddr_in6, sin6_addr), sizeof(in6_addr)), port)
             : "";
}

std::map<std::uint64_t, std::string> parse_sockets(std::string_view table, std::string_view protocol) {
  constexpr std::size_t kLocal = 1, kRemote = 2, kInode = 9;
  std::map<std::uint64_t, std::string> sockets;
  for (const std::string_view line : split_lines(table)) {
    std::vector<std::string_view> words = split(line, ' ');
    std::erase(words, "");
    const auto inode = words.size() > kInode ? parse_integer<std::uint64_t>(words[kInode]) : std::nullopt;
    if (!inode) continue;
    const auto [address, port] = parse_endpoint(words[kRemote]);
    sockets[*inode] = port != 0 ? fmt::format("{} {}", protocol, internet_text(address, port))
                                : fmt::format("{} port {}", protocol, parse_endpoint(words[kLocal]).second);
  }
  return sockets;
}

std::string SocketNames::name(const LiveProcess& process, const std::string& link) {
  constexpr std::string_view kStart = "socket:[";
  if (!link.starts_with(kStart)) return link;
  const auto inode = parse_integer<std::uint32_t>(
                         std::string_view(link).substr(kStart.size(), link.size() - kStart.size() - 1))
                         .value_or(0);
  if (const auto known = known_.find(inode); known != known_.end()) return known->second;
  if (known_.size() > kMostKnown) known_.clear();

  if (const auto local = ask_about_unix_socket(inode)) {
    // Only the end that was listened on has a name, and a socketpair has none.
    const std::string path =
        local->path.empty() ? ask_about_unix_socket(local->peer).value_or(UnixSocket()).path : local->path;
    return known_[inode] = path.empty() ? link : unix_text(path);
  }
  const Time began = Clock::now();
  if (began < next_reading_) return link;
  known_.clear();  // A socket may have been connected since.
  for (const std::string table : {"tcp", "tcp6", "udp", "udp6"}) {
    // A thread has the tables only since Linux 3.17, and the process only while its leader lives.
    auto text = process.read("net/" + table);
    if (!text) text = process.read(process.shared("net/" + table));
    known_.merge(parse_sockets(text.value_or(""), table.substr(0, 3)));
    if (known_.contains(inode)) break;
  }
  next_reading_ = began + (Clock::now() - began) * kRestPerReading;
  return known_.try_emplace(inode, link).first->second;
}

}  // namespace stackshot
