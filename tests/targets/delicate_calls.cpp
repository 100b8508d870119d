// A worker makes the call that the argument names again and again, and runs inside it for much of its time.
// At the end of input, this prints how often the call failed or gave less than it was asked for.

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include <array>
#include <atomic>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "target.hpp"

namespace {

constexpr int kMessages = 64;
constexpr int kLowWater = 32768;
constexpr ssize_t kLarge = 4 << 20;

std::vector<char> buffer(kLarge);
std::vector<char> peers_buffer(1 << 16);
std::array<int, 2> ends;

void connect_with(int type, const std::function<void()>& peer) {
  socketpair(AF_UNIX, type, 0, ends.data());
  if (fork() != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (;;) peer();
}

void peer_reads() {
  if (read(ends[1], peers_buffer.data(), peers_buffer.size()) < 0) _exit(1);
}

void peer_writes() {
  if (write(ends[1], peers_buffer.data(), 512) < 0) _exit(1);
}

/// Gives the call, which says whether it did all that it should.
std::function<bool()> prepare(const std::string& name) {
  static iovec piece{buffer.data(), 512};
  static std::array<mmsghdr, kMessages> messages;
  for (mmsghdr& message : messages)
    message.msg_hdr = {.msg_name = nullptr,
                       .msg_namelen = 0,
                       .msg_iov = &piece,
                       .msg_iovlen = 1,
                       .msg_control = nullptr,
                       .msg_controllen = 0,
                       .msg_flags = 0};
  if (name == "recvmmsg") {
    connect_with(SOCK_DGRAM, peer_writes);
    return [] { return recvmmsg(ends[0], messages.data(), kMessages, 0, nullptr) == kMessages; };
  }
  if (name == "sendmmsg") {
    connect_with(SOCK_DGRAM, peer_reads);
    return [] { return sendmmsg(ends[0], messages.data(), kMessages, 0) == kMessages; };
  }
  if (name == "writev") {
    connect_with(SOCK_STREAM, peer_reads);
    piece.iov_len = kLarge;
    return [] { return writev(ends[0], &piece, 1) == kLarge; };
  }
  if (name == "read") {
    connect_with(SOCK_STREAM, peer_writes);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVLOWAT, &kLowWater, sizeof kLowWater);
    return [] { return read(ends[0], buffer.data(), kLowWater) == kLowWater; };
  }
  if (name == "recvmsg") {
    connect_with(SOCK_STREAM, peer_writes);
    piece.iov_len = kLarge;
    return [] {
      msghdr& with_control = messages[0].msg_hdr;
      with_control.msg_control = peers_buffer.data();
      with_control.msg_controllen = 64;
      return recvmsg(ends[0], &with_control, MSG_WAITALL) == kLarge;
    };
  }
  if (name == "pread64") {
    ends[0] = open("/dev/urandom", O_RDONLY);
    return [] { return pread(ends[0], buffer.data(), kLarge, 0) == kLarge; };
  }
  connect_with(SOCK_STREAM, [] {
    peer_reads();
    peer_writes();
  });
  const timeval timeout{600, 0};
  setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
  return [] { return write(ends[0], "?", 1) == 1 && preadv2(ends[0], &piece, 1, -1, 0) == 512; };
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::function<bool()> call = prepare(argv[1]);
  std::atomic<bool> done{false};
  int harmed = 0;
  std::thread worker([&] {
    prctl(PR_SET_NAME, "worker");
    while (!done) harmed += call() ? 0 : 1;  // @call
  });
  ready();
  wait_for_line();
  done = true;
  worker.join();
  std::printf("%d\n", harmed);
}
