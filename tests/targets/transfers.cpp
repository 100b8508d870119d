// Usage: transfers SEED [patient] [signalled] [filtered]
// Moves a known stream of bytes with each kind of call in turn, in transfers of random sizes. For each it
// prints the call's name, and after a line of input how many calls fell short and how many bytes were wrong.
// A patient one makes the rest of a short call, as a correct program does, and does not count it.

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <termios.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <functional>
#include <random>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "target.hpp"

namespace {

constexpr std::size_t kPeriod = 1'000'003, kLargest = 1 << 20, kGap = 16, kMostPieces = 24;
constexpr std::size_t kDatagram = 512, kLowWater = 100'000;

using Pieces = std::vector<iovec>;
using Ends = std::array<int, 2>;  // Ours and the peer's.

std::vector<char> stream(kPeriod + kLargest);
std::mt19937 dice;
std::atomic<bool> enough{false};
std::atomic<long> wrong{0};
std::size_t position = 0;  // In the stream, of our next call.

const char* stream_at(std::size_t place) { return &stream[place % kPeriod]; }

Ends a_pipe() {
  Ends ends{};
  return pipe(ends.data()) == 0 ? Ends{ends[1], ends[0]} : Ends{};
}

Ends sockets(int type) {
  Ends ends{};
  socketpair(AF_UNIX, type, 0, ends.data());
  return ends;
}

Ends a_stream() { return sockets(SOCK_STREAM); }
Ends packets() { return sockets(SOCK_SEQPACKET); }

Ends marked_stream() {
  const Ends ends = a_stream();
  const int mark = kLowWater;
  setsockopt(ends[0], SOL_SOCKET, SO_RCVLOWAT, &mark, sizeof mark);
  return ends;
}

Ends timed_stream() {
  const Ends ends = a_stream();
  const timeval timeout{600, 0};
  setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
  return ends;
}

Ends loopback() {
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  auto* any = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const int server = socket(AF_INET, SOCK_STREAM, 0), ours = socket(AF_INET, SOCK_STREAM, 0), room = 1 << 16;
  for (const int option : {SO_SNDBUF, SO_RCVBUF}) {
    for (const int end : {server, ours}) setsockopt(end, SOL_SOCKET, option, &room, sizeof room);
  }
  if (bind(server, any, size) != 0 || listen(server, 1) != 0 || getsockname(server, any, &size) != 0 ||
      connect(ours, any, size) != 0)
    _exit(1);
  return {ours, accept(server, nullptr, nullptr)};
}

Ends terminal() {
  const int master = posix_openpt(O_RDWR | O_NOCTTY);
  unlockpt(master);
  const int ours = open(ptsname(master), O_RDWR | O_NOCTTY);
  termios raw{};
  cfmakeraw(&raw);
  tcsetattr(ours, TCSANOW, &raw);
  return {ours, master};
}

Ends zeros() { return {open("/dev/zero", O_RDONLY), -1}; }
Ends noise() { return {open("/dev/urandom", O_RDWR), -1}; }
Ends a_file() { return {memfd_create("copy", 0), -1}; }

int stream_file() {
  static const int file = a_file()[0];
  static const auto written = write(file, stream.data(), stream.size());
  return written > 0 ? file : -1;
}

msghdr header_of(iovec* pieces, std::size_t count) { return {nullptr, 0, pieces, count, nullptr, 0, 0}; }

/// Gives the bytes that were moved.
long in_messages(Pieces& pieces, std::size_t each, const std::function<int(mmsghdr*, unsigned)>& call) {
  std::vector<mmsghdr> messages;
  for (std::size_t at = 0; at < pieces.size(); at += each)
    messages.push_back({header_of(&pieces[at], std::min(each, pieces.size() - at)), 0});
  long bytes = 0;
  for (int at = call(messages.data(), static_cast<unsigned>(messages.size())); at > 0; --at)
    bytes += messages[at - 1].msg_len;
  return bytes;
}

long send_messages(int to, Pieces& pieces, std::size_t each) {
  return in_messages(pieces, each, [&](mmsghdr* all, unsigned count) { return sendmmsg(to, all, count, 0); });
}

long splice_from_pipe(int to, Pieces& pieces) {
  static const Ends ends = a_pipe();
  static const int room = fcntl(ends[0], F_SETPIPE_SZ, kLargest);
  static long queued = 0;
  if (queued == 0 && room > 0) queued = vmsplice(ends[0], pieces.data(), 1, 0);
  const long moved = splice(ends[1], nullptr, to, nullptr, queued, 0);
  queued -= std::max(moved, 0L);
  return moved;
}

long copy_and_read_back(int to, Pieces& pieces) {
  auto from = static_cast<off_t>(position % kPeriod);
  off_t at = 0;
  const long moved = copy_file_range(stream_file(), &from, to, &at, pieces[0].iov_len, 0);
  wrong += moved > 0 && at != moved ? 1 : 0;
  return moved > 0 ? pread(to, pieces[0].iov_base, moved, 0) : moved;
}

enum class Way { sends, lends, receives, fills, discards };
enum class Shape { buffer, vector, datagrams };

struct Kind {
  const char* call;
  Ends (*open)();
  Way way;
  Shape shape;
  long (*move)(int, Pieces&);
};

#define CALL(...) [](int fd [[maybe_unused]], Pieces& all) -> long { return __VA_ARGS__; }
#define BUFFER all[0].iov_base, all[0].iov_len
#define VECTOR all.data(), static_cast<int>(all.size())
#define MESSAGE std::array{header_of(all.data(), all.size())}.data()

// No two in a row have the same call.
const std::vector<Kind> kKinds = {
    {"write", a_pipe, Way::sends, Shape::buffer, CALL(write(fd, BUFFER))},
    {"writev", a_pipe, Way::sends, Shape::vector, CALL(writev(fd, VECTOR))},
    {"write", terminal, Way::sends, Shape::buffer, CALL(write(fd, BUFFER))},
    {"pwritev2", timed_stream, Way::sends, Shape::vector, CALL(pwritev2(fd, VECTOR, -1, 0))},
    {"sendto", loopback, Way::sends, Shape::buffer, CALL(send(fd, BUFFER, 0))},
    {"sendmmsg", a_stream, Way::sends, Shape::vector, CALL(send_messages(fd, all, 5))},
    {"sendmsg", a_stream, Way::sends, Shape::vector, CALL(sendmsg(fd, MESSAGE, 0))},
    {"sendmmsg", packets, Way::sends, Shape::datagrams, CALL(send_messages(fd, all, 1))},
    {"splice", a_stream, Way::lends, Shape::buffer, splice_from_pipe},
    {"recvfrom", a_stream, Way::receives, Shape::buffer, CALL(recv(fd, BUFFER, MSG_WAITALL))},
    {"recvmsg", loopback, Way::receives, Shape::vector, CALL(recvmsg(fd, MESSAGE, MSG_WAITALL))},
    {"recvmmsg", packets, Way::receives, Shape::datagrams,
     CALL(in_messages(all, 1, [&](mmsghdr* each, unsigned n) { return recvmmsg(fd, each, n, 0, nullptr); }))},
    {"readv", marked_stream, Way::receives, Shape::vector, CALL(readv(fd, VECTOR))},
    {"copy_file_range", a_file, Way::receives, Shape::buffer, copy_and_read_back},
    {"getrandom", noise, Way::fills, Shape::buffer, CALL(getrandom(BUFFER, 0))},
    {"read", zeros, Way::fills, Shape::buffer, CALL(read(fd, BUFFER))},
    {"preadv", noise, Way::fills, Shape::vector, CALL(preadv(fd, VECTOR, 0))},
    {"pwrite64", noise, Way::discards, Shape::buffer, CALL(pwrite(fd, BUFFER, 0))},
#ifndef __aarch64__  // There the C library keeps no copy of its first argument.
    {"sendfile", a_stream, Way::lends, Shape::buffer,
     CALL(sendfile(fd, stream_file(), std::array{static_cast<off_t>(position % kPeriod)}.data(),
                   all[0].iov_len))},
#endif
};

/// With gaps between them, and some empty.
Pieces lay_out(Shape shape, std::vector<char>& room) {
  const std::size_t count = shape == Shape::buffer   ? 1
                            : shape == Shape::vector ? 1 + dice() % kMostPieces
                                                     : 900;
  Pieces pieces;
  for (char* free = room.data(); pieces.size() < count; free += pieces.back().iov_len + kGap) {
    const bool is_empty = !pieces.empty() && dice() % 8 == 0;
    const std::size_t size = is_empty ? 0 : 1 + dice() % (kLargest * 7 / 8 / count);
    pieces.push_back({free, shape == Shape::datagrams ? kDatagram : size});
  }
  return pieces;
}

void check(const Kind& kind, const char* bytes, std::size_t size) {
  const std::string_view got(bytes, size);
  if (kind.way == Way::receives && std::memcmp(bytes, stream_at(position), size) != 0) ++wrong;
  if (kind.way == Way::fills && memmem(bytes, size, "################", 16) != nullptr) ++wrong;
  position += got.size();
}

/// Makes one transfer, and says whether the first call did all that it should.
bool transfer(const Kind& kind, int descriptor) {
  static std::vector<char> room(kLargest + 900 * kGap);
  Pieces pieces = lay_out(kind.shape, room);
  std::size_t left = 0;
  for (iovec& piece : pieces) {
    if (kind.way == Way::sends) std::memcpy(piece.iov_base, stream_at(position + left), piece.iov_len);
    if (kind.way == Way::lends) piece.iov_base = const_cast<char*>(stream_at(position));
    if (kind.way == Way::fills) std::memset(piece.iov_base, '#', piece.iov_len);
    left += piece.iov_len;
  }
  bool is_whole = true;
  while (left > 0) {
    auto moved = static_cast<std::size_t>(std::max(0L, kind.move(descriptor, pieces)));  // @transfer
    if (moved > left) _exit(2);
    is_whole &= moved >= (kind.open == marked_stream ? std::min(left, kLowWater) : left);
    for (left -= moved; moved > 0;) {
      iovec& first = pieces.front();
      const std::size_t part = std::min(moved, first.iov_len);
      check(kind, static_cast<char*>(first.iov_base), part);
      first = {static_cast<char*>(first.iov_base) + part, first.iov_len - part};
      moved -= part;
      if (first.iov_len == 0) pieces.erase(pieces.begin());
    }
  }
  return is_whole;
}

/// Gives the bytes that it moved.
std::size_t be_peer(const Kind& kind, int descriptor) {
  std::vector<char> room(kind.shape == Shape::datagrams ? kDatagram : 8000);
  std::size_t place = 0;
  for (long moved = 1; moved > 0; place += std::max(moved, 0L)) {
    moved = kind.way == Way::receives ? write(descriptor, stream_at(place), room.size())
                                      : read(descriptor, room.data(), room.size());
    if (kind.way != Way::receives && moved > 0 && std::memcmp(room.data(), stream_at(place), moved) != 0)
      ++wrong;
  }
  close(descriptor);
  return place;
}

void forbid_waiting_for_descriptors() {
  sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ppoll, 0, 1),
                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const sock_fprog filter{4, rules};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
    _exit(1);
}

void send_signals_to_us() {
  for (const int number : {SIGUSR1, SIGUSR2}) {
    struct sigaction action {};
    action.sa_handler = [](int) {};
    action.sa_flags = number == SIGUSR1 ? SA_RESTART : 0;
    sigaction(number, &action, nullptr);
  }
  std::thread([us = pthread_self()] {
    for (unsigned turn = 0;; usleep(++turn % 500)) pthread_kill(us, turn % 2 == 0 ? SIGUSR1 : SIGUSR2);
  }).detach();
}

}  // namespace

int main(int argc, char** argv) {
  const std::set<std::string> options(argv + 2, argv + argc);
  dice.seed(std::stoul(argv[1]));
  std::generate(stream.begin(), stream.begin() + kPeriod, [] { return static_cast<char>(dice()); });
  for (std::size_t at = kPeriod; at < stream.size(); ++at) stream[at] = stream[at - kPeriod];
  signal(SIGPIPE, SIG_IGN);
  std::vector<Ends> channels(kKinds.size());
  std::transform(kKinds.begin(), kKinds.end(), channels.begin(),
                 [](const Kind& kind) { return kind.open(); });
  if (options.count("filtered") != 0) forbid_waiting_for_descriptors();
  if (options.count("signalled") != 0) send_signals_to_us();
  ready();
  for (std::size_t at = 0; at < kKinds.size(); ++at) {
    const Kind& kind = kKinds[at];
    const Ends ends = channels[at];
    std::size_t peers_bytes = 0;
    long short_calls = 0;
    position = wrong = 0;
    enough = false;
    std::thread peer([&] { peers_bytes = ends[1] < 0 ? 0 : be_peer(kind, ends[1]); });
    std::thread listener([] { enough = wait_for_line(); });
    say(kind.call);
    while (!enough) short_calls += transfer(kind, ends[0]) || options.count("patient") != 0 ? 0 : 1;
    close(ends[0]);
    peer.join();
    listener.join();
    if ((kind.way == Way::sends || kind.way == Way::lends) && peers_bytes != position) ++wrong;
    std::printf("%ld short, %ld wrong\n", short_calls, wrong.load());
  }
  say("done");
}
