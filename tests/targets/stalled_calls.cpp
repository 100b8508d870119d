// The main thread makes the call that the argument names, and stalls in it. After a line of input, another
// thread lets it go on. A call with a timeout needs no line. It prints "ok" if the call ended as it would
// have with no stop.

#include <alloca.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

#include "target.hpp"

namespace {

constexpr long kSize = 1 << 20;
constexpr timespec kTimeout{0, 100'000'000};

std::vector<std::uint32_t> numbers(kSize / 4);
std::array<int, 2> ends;
pthread_t caller;
std::atomic<bool> passed{false}, has_returned{false};

void judge(bool is_right) {
  say(is_right ? "ok" : "wrong");
  wait_for_line();
  _exit(0);
}

void after_line(const std::function<void()>& action) {
  std::thread([action] {
    wait_for_line();
    action();
  }).detach();
}

void drain() {
  std::vector<std::uint32_t> got(numbers.size());
  char* const start = reinterpret_cast<char*>(got.data());
  for (long at = 0; at < kSize;) at += read(ends[0], start + at, kSize - at);
  while (!has_returned) usleep(1000);
  judge(passed && got == numbers);
}

NOINLINE long write_it() {
  ready();
  const long written = write(ends[1], numbers.data(), kSize);  // @write
  KEEP_FRAME();
  return written;
}

long capacity() { return fcntl(ends[1], F_GETPIPE_SZ); }

/// Leaves nothing to call but read, which sleeps for good on a pipe that nobody writes to.
void finish_drained(const std::function<long()>& call) {
  std::array<int, 2> idle{};
  if (pipe(idle.data()) != 0) _exit(1);
  after_line(drain);
  passed = call() == kSize;
  has_returned = true;
  _exit(static_cast<int>(read(idle[0], idle.data(), 1)));
}

/// Gives -1 if a register that the stub uses has changed.
inline __attribute__((always_inline)) long write_inline(long descriptor, const void* data) {
#ifdef __aarch64__
#define KEPT(KEEP) KEEP(x3) KEEP(x4) KEEP(x5) KEEP(x9) KEEP(x10) KEEP(x11) KEEP(x12) KEEP(x15) KEEP(x16)
#else
#define KEPT(KEEP) KEEP(rbx) KEEP(r8) KEEP(r9) KEEP(r10) KEEP(r12) KEEP(r13)
#endif
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name.
#define DECLARE(name) register long name asm(#name) = 1000 + __COUNTER__;
#define PASS(name) , "+r"(name)
#define ADD(name) sum = sum * 31 + (name);
  long sum = 0;
  KEPT(DECLARE)
  KEPT(ADD)
  const long before = sum;
#ifdef __aarch64__
  register long result asm("x0"), size asm("x2") = kSize, number asm("x8") = SYS_write;
  register const void* place asm("x1") = data;
  asm volatile("mov x0, %[fd]; svc 0"
               : "=&r"(result), "+r"(place), "+r"(size), "+r"(number)KEPT(PASS)
               : [fd] "r"(descriptor)
               : "memory");
#else
  long result = SYS_write, size = kSize;
  const void* place = data;
  asm volatile("syscall"
               : "+a"(result), "+S"(place), "+d"(size)KEPT(PASS)
               : "D"(descriptor)
               : "rcx", "r11", "memory");
#endif
  sum = 0;
  KEPT(ADD)
  return sum == before && place == data && size == kSize ? result : -1;
}

/// Writes with the stack pointer a little above this address.
NOINLINE long write_above(const char* floor) {
  const long descriptor = ends[1];
  const void* data = numbers.data();
  ready();
  void* room = alloca(static_cast<char*>(__builtin_frame_address(0)) - floor - 400);
  asm volatile("" : : "r"(room) : "memory");
  return write_inline(descriptor, data);
}

void beside_guard_page() {
  constexpr long kGuard = 1 << 16;
  static char* const stack =
      static_cast<char*>(mmap(nullptr, 2 * kGuard, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) + kGuard;
  mprotect(stack, kGuard, PROT_READ | PROT_WRITE);
  ucontext_t fiber{};
  getcontext(&fiber);
  fiber.uc_stack = {stack, 0, kGuard};
  makecontext(
      &fiber, [] { judge(write_above(stack) == capacity()); }, 0);
  setcontext(&fiber);
}

long write_from_generated_code() {
#ifdef __aarch64__
  // mov x9, x0; mov x8, 64; mov x0, x9; svc 0; ret
  const std::uint32_t code[] = {0xaa0003e9, 0xd2800808, 0xaa0903e0, 0xd4000001, 0xd65f03c0};
#else
  const unsigned char code[] = {0xb8, 1, 0, 0, 0, 0x0f, 0x05, 0xc3};  // mov eax, 1; syscall; ret
#endif
  void* page = mmap(nullptr, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  char* const middle = static_cast<char*>(std::memcpy(static_cast<char*>(page) + 2048, code, sizeof code));
  __builtin___clear_cache(middle, middle + sizeof code);
  ready();
  return reinterpret_cast<long (*)(long, const void*, long)>(middle)(ends[1], numbers.data(), kSize);
}

void only_reads_and_writes() {
  sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 2, 0),
                         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_read, 1, 0),
                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const sock_fprog filter{5, rules};
  ready();
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
    _exit(1);
}

long write_until_signal(int flags, void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = flags;
  sigaction(SIGUSR1, &action, nullptr);
  after_line([] { pthread_kill(caller, SIGUSR1); });
  return write_it();
}

void forked_in_handler() {
  static pid_t child = -1;
  const bool is_right = write_until_signal(0, [](int) { child = fork(); }) == capacity();
  if (child == 0) _exit(is_right ? 0 : 1);
  int status = 1;
  judge(is_right && waitpid(child, &status, 0) == child && status == 0);
}

NOINLINE void cancelled() {
  struct Guard {
    ~Guard() { passed = true; }
  } guard;
  after_line([] { judge(pthread_cancel(caller) == 0 && pthread_join(caller, nullptr) == 0 && passed); });
  write_it();
  judge(false);
}

// SIGPIPE comes only with the next call.
void peer_closes() {
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
  after_line([] { close(ends[0]); });
  const long written = write_it();
  judge(written > 0 && written < kSize);
}

/// Asks for two events, of which the first has come.
aio_context_t poll_two(std::array<iocb, 2>& requests) {
  aio_context_t context = 0;
  syscall(SYS_io_setup, 2, &context);
  for (unsigned at = 0; at < 2; ++at) {
    iocb* request = &requests[at];
    request->aio_data = at + 1;
    request->aio_lio_opcode = 5;  // IOCB_CMD_POLL
    request->aio_fildes = eventfd(1 - at, 0);
    request->aio_buf = POLLIN;
    syscall(SYS_io_submit, context, 1, &request);
  }
  return context;
}

void two_events() {
  static std::array<iocb, 2> requests{};
  const aio_context_t context = poll_two(requests);
  after_line([] { eventfd_write(static_cast<int>(requests[1].aio_fildes), 1); });
  std::array<io_event, 2> events{};
  ready();
  judge(syscall(SYS_io_getevents, context, 2, 2, events.data(), nullptr) == 2 && events[0].data == 1 &&
        events[1].data == 2);
}

/// The call must give this result, or the negative of this errno, and not before its time.
void times_out(long expected, const std::function<long()>& call) {
  ready();
  const double start = now();
  const long result = call();
  judge((result < 0 ? -errno : result) == expected && now() - start > 0.09);
}

void socket_times_out(bool has_some) {
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
  const timeval timeout{0, kTimeout.tv_nsec / 1000};
  setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
  if (has_some) send(ends[1], "abc", 3, 0);
  times_out(has_some ? 3 : -EAGAIN, [] { return recv(ends[0], numbers.data(), 100, MSG_WAITALL); });
}

void events_time_out(long number) {
  std::array<iocb, 2> requests{};
  const aio_context_t context = poll_two(requests);
  std::array<io_event, 2> events{};
  const bool takes_first = number != SYS_io_getevents;
  if (takes_first) syscall(SYS_io_getevents, context, 1, 1, events.data(), nullptr);
  times_out(takes_first ? 0 : 1, [&] { return syscall(number, context, 2, 2, events.data(), &kTimeout, 0); });
}

void semaphore_times_out() {
  static const int set = semget(IPC_PRIVATE, 1, 0600);
  times_out(-EAGAIN, [] {
    sembuf down{0, -1, 0};
    const int result = semtimedop(set, &down, 1, &kTimeout);
    semctl(set, 0, IPC_RMID);
    return result;
  });
}

void signal_wait_times_out() {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGUSR2);
  times_out(-EAGAIN, [&] { return sigtimedwait(&set, nullptr, &kTimeout); });
}

}  // namespace

int main(int /*argc*/, char** argv) {
  std::iota(numbers.begin(), numbers.end(), 0);
  caller = pthread_self();
  if (pipe(ends.data()) != 0) return 1;
  const auto beyond_main_stack = [] {
    const auto here = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
    return write_above(reinterpret_cast<char*>((here - (1 << 20)) & ~std::uintptr_t{0xffff}));
  };
  const auto filtered = [] {
    only_reads_and_writes();
    return write(ends[1], numbers.data(), kSize);
  };
  epoll_event event{};
  const std::map<std::string, std::function<void()>> ways = {
      {"drained", [] { finish_drained(write_it); }},
      {"at the stack's end", [&] { finish_drained(beyond_main_stack); }},
      {"from generated code", [] { finish_drained(write_from_generated_code); }},
      {"filtered", [&] { finish_drained(filtered); }},
      {"signalled", [] { judge(write_until_signal(0, [](int) {}) == capacity()); }},
      {"signalled with SA_RESTART", [] { judge(write_until_signal(SA_RESTART, [](int) {}) == capacity()); }},
      {"forked in a handler", forked_in_handler},
      {"cancelled", cancelled},
      {"peer closes", peer_closes},
      {"two events", two_events},
      {"beside a guard page", beside_guard_page},
      {"epoll_wait", [&] { times_out(0, [&] { return epoll_wait(epoll_create1(0), &event, 1, 100); }); }},
      {"sigtimedwait", signal_wait_times_out},
      {"semtimedop", semaphore_times_out},
      {"io_getevents", [] { events_time_out(SYS_io_getevents); }},
      {"io_pgetevents", [] { events_time_out(SYS_io_pgetevents); }},
      {"recv", [] { socket_times_out(false); }},
      {"recv of a part", [] { socket_times_out(true); }}};
  ways.at(argv[1])();
}
