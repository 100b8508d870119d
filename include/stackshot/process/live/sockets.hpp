#pragma once

#include <map>
#include <string>

#include "stackshot/process/live/live_process.hpp"

namespace stackshot {

/// "127.0.0.1:80", "[::1]:80" or "unix /run/app.sock" for the bytes of a `sockaddr`, or nothing.
std::string socket_address_text(std::string_view address);

/// By inode, each socket of a table such as /proc/net/tcp: "tcp 10.0.0.2:5432" for its peer, or where it has
/// none "tcp port 80". proc_net(5).
std::map<std::uint64_t, std::string> parse_sockets(std::string_view table, std::string_view protocol);

/// Finds out whom a process's sockets talk to, from the kernel's tables. It never touches a socket.
class SocketNames {
 public:
  /// Any name but "socket:[INODE]" stays as it is, and so does one that is in no table.
  std::string name(const LiveProcess& process, const std::string& link);

 private:
  std::map<std::uint64_t, std::string> known_;
  Time next_reading_;
};

}  // namespace stackshot
