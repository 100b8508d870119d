// An epoll server that times its own waiting, with a client in another process. The arguments are the seconds
// that each works for a request. The client leaves a gap now and then, in which the server's timeout must
// expire. Each line of input gets the figures since the last.

#include <sys/epoll.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstdlib>
#include <initializer_list>

#include "target.hpp"

constexpr int kTimeoutMilliseconds = 5;

[[noreturn]] void be_client(int socket, double think, bool leaves_gaps) {
  allow_tracing();
  char byte = 'r';
  for (long request = 1; write(socket, &byte, 1) == 1; ++request) {
    while (recv(socket, &byte, 1, MSG_DONTWAIT) < 0) {
    }
    spin_for(think);
    // Only the server's timeout ends this wait.
    byte = 'g';
    if (leaves_gaps && request % 200 == 0 && (write(socket, &byte, 1) != 1 || read(socket, &byte, 1) != 1))
      break;
    byte = 'r';
  }
  _exit(0);
}

NOINLINE int wait_for_request(int epoll, epoll_event* event) {
  const int count = epoll_wait(epoll, event, 1, kTimeoutMilliseconds);
  KEEP_FRAME();
  return count;
}

int main(int argc, char** argv) {
  int ends[2];
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  if (fork() == 0) be_client(ends[1], std::atof(argv[2]), argc > 3);
  const double work = std::atof(argv[1]);
  const int epoll = epoll_create1(0);
  for (const int fd : {ends[0], STDIN_FILENO}) {
    epoll_event event{EPOLLIN, {.fd = fd}};
    epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event);
  }
  ready();

  long requests = 0, interruptions = 0, timeouts = 0;
  double waited = 0, since = now();
  for (char byte = 0;;) {
    epoll_event event{};
    const double start = now();
    const int count = wait_for_request(epoll, &event);
    waited += now() - start;
    if (count < 0) {
      interruptions += errno == EINTR ? 1 : 0;
    } else if (count == 0 && byte == 'g') {
      ++timeouts;
      byte = 0;
      send(ends[0], &byte, 1, 0);
    } else if (count == 1 && event.data.fd == STDIN_FILENO) {
      if (!wait_for_line()) return 0;
      std::printf("%ld %ld %ld %f %f\n", requests, interruptions, timeouts, waited / (now() - since),
                  (now() - since) / static_cast<double>(requests));
      std::fflush(stdout);
      requests = interruptions = timeouts = 0;
      waited = 0;
      since = now();
    } else if (count == 1 && read(ends[0], &byte, 1) == 1 && byte == 'r') {
      spin_for(work);
      ++requests;
      send(ends[0], &byte, 1, 0);
    }
  }
}
