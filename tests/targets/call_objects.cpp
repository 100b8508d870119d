// Each thread waits for good in a call on one kind of object, and is named after it. It runs in an empty
// folder, and prints its TCP port.

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/un.h>

#include <array>
#include <thread>

#include "target.hpp"

namespace {

std::array<char, 1 << 20> buffer;

template <typename Wait>
void start(const char* name, Wait wait) {
  std::thread([=] {
    prctl(PR_SET_NAME, name);
    wait();
    KEEP_FRAME();
  }).detach();
}

/// Gives the listening end and the one that is connected to it.
template <typename Address>
std::pair<int, int> connect_through(int family, Address& address) {
  auto* plain = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const int listener = socket(family, SOCK_STREAM, 0);
  const int client = socket(family, SOCK_STREAM, 0);
  if (bind(listener, plain, size) != 0 || listen(listener, 1) != 0 ||
      getsockname(listener, plain, &size) != 0 || connect(client, plain, size) != 0 ||
      accept(listener, nullptr, nullptr) < 0) {
    _exit(1);
  }
  return {listener, client};
}

}  // namespace

int main() {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0 || mkfifo("a fifo", 0600) != 0 || mkfifo("unopened", 0600) != 0) return 1;
  const int fifo = open("a fifo", O_RDWR);
  sockaddr_in internet{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  const std::pair tcp = connect_through(AF_INET, internet);
  sockaddr_un path{AF_UNIX, "app.sock"};
  const int local = connect_through(AF_UNIX, path).second;

  start("pipe", [=] { return read(ends[0], buffer.data(), 1); });
  start("file", [=] {
    const std::array<iovec, 2> pieces{{{buffer.data(), buffer.size()}, {buffer.data(), 5}}};
    return writev(fifo, pieces.data(), 2);
  });
  start("path", [] { return open("unopened", O_RDONLY); });
  start("client", [=] { return recv(tcp.second, buffer.data(), 100, 0); });
  start("listener", [=] { return accept(tcp.first, nullptr, nullptr); });
  start("unix", [=] {
    pollfd polled{local, POLLIN, 0};
    return poll(&polled, 1, -1);
  });
  start("nothing", pause);
  ready();
  std::printf("%d\n", ntohs(internet.sin_port));
  std::fflush(stdout);
  wait_for_line();
}
