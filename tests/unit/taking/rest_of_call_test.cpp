#include "stackshot/capture/ptrace/rest_of_call.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <cerrno>
#include <random>

#include "harness/catch.hpp"

namespace stackshot::test {
namespace {

/// Plans for a call as if we had made it ourselves.
Remedy plan_own(const CutCall& cut, std::optional<arch::StubWork>& work) {
  return plan_rest(LiveProcess::open(::getpid()).value(), ::getpid(), cut, work);
}

Remedy remedy_for(const arch::Syscall& call, long result) {
  std::optional<arch::StubWork> work;
  return plan_own({call, result, 1 << 20}, work);
}

struct TwoEnds {
  explicit TwoEnds(int socket_type, int flags = 0) {
    std::array<int, 2> ends{};
    REQUIRE((socket_type != 0 ? ::socketpair(AF_UNIX, socket_type | flags, 0, ends.data())
                              : ::pipe2(ends.data(), flags)) == 0);
    owners = {Descriptor(ends[0]), Descriptor(ends[1])};
    in = static_cast<Address>(ends[0]);
    out = static_cast<Address>(ends[1]);
  }

  std::array<Descriptor, 2> owners;
  Address in = 0, out = 0;
};

Address address_in_us(const void* place) { return reinterpret_cast<Address>(place); }

}  // namespace

TEST_CASE("a short count that is the call's own is left alone", "[mend]") {
  const TwoEnds pipe(0), hurried(0, O_NONBLOCK), stream(SOCK_STREAM), packets(SOCK_SEQPACKET);
  const Descriptor owner(::memfd_create("full", 0));
  const auto file = static_cast<Address>(owner.get());
  const iovec piece{nullptr, 100};

  CHECK(remedy_for({SYS_write, {pipe.out, 0, 100}}, 40) == Remedy::stub);
  CHECK(remedy_for({SYS_write, {pipe.out, 0, 100}}, 100) == Remedy::none);
  CHECK(remedy_for({SYS_write, {pipe.out, 0, 3UL << 30}}, 0x7fff'f000) == Remedy::none);
  CHECK(remedy_for({SYS_write, {hurried.out, 0, 100}}, 40) == Remedy::none);
  CHECK(remedy_for({SYS_write, {file, 0, 100}}, 40) == Remedy::none);
  CHECK(remedy_for({SYS_pwritev2, {pipe.out, address_in_us(&piece), 1, UINT64_MAX, 0, 8}}, 40) ==
        Remedy::none);
  CHECK(remedy_for({SYS_vmsplice, {pipe.out, address_in_us(&piece), 1}}, 40) == Remedy::none);
  CHECK(remedy_for({SYS_sendfile, {pipe.out, file, 0, 100}}, 40) == Remedy::none);
  CHECK(remedy_for({SYS_splice, {stream.in, 0, pipe.out, 0, 100}}, 40) == Remedy::none);
  CHECK(remedy_for({SYS_sendto, {stream.out, 0, 100, MSG_DONTWAIT}}, 40) == Remedy::none);
  CHECK(remedy_for({SYS_read, {pipe.in, 0, 100}}, 40) == Remedy::none);
  CHECK(remedy_for({SYS_read, {file, 0, 100}}, 40) == Remedy::none);
  CHECK(remedy_for({SYS_read, {stream.in, 0, 100}}, 40) == Remedy::none);
  CHECK(remedy_for({SYS_recvfrom, {stream.in, 0, 100, MSG_WAITALL}}, 40) == Remedy::stub);
  CHECK(remedy_for({SYS_recvfrom, {packets.in, 0, 100, MSG_WAITALL}}, 40) == Remedy::none);
  CHECK(remedy_for({SYS_recvmmsg, {packets.in, 0, 100, MSG_WAITFORONE}}, 40) == Remedy::none);
}

TEST_CASE("a call that cannot be made in parts or again is not", "[mend]") {
  const TwoEnds stream(SOCK_STREAM);
  iovec piece{nullptr, 100};
  const msghdr with_control{.msg_iov = &piece, .msg_iovlen = 1, .msg_control = &piece};
  CHECK(remedy_for({SYS_recvmsg, {stream.in, address_in_us(&with_control), MSG_WAITALL}}, 40) ==
        Remedy::impossible);
  CHECK(remedy_for({SYS_recvfrom, {stream.in, 0, 100, MSG_WAITALL | MSG_PEEK}}, 40) == Remedy::impossible);
  CHECK(remedy_for({SYS_sendto, {stream.out, 0, 100, MSG_OOB}}, 40) == Remedy::impossible);
  CHECK(remedy_for({SYS_write, {arch::kUnknownArgument, 0, 100}}, 40) == Remedy::impossible);
  CHECK(remedy_for({SYS_ioctl, {stream.in}}, -EINTR) == Remedy::impossible);
  CHECK(remedy_for({SYS_epoll_pwait, {3, 0, 1, UINT64_MAX}}, -EINTR) == Remedy::again);
}

TEST_CASE("a ring's wait keeps its mask and gets the time that is left", "[mend]") {
  const timespec hour{3600, 0};
  const std::array<Address, 3> arguments{0x77, 8, address_in_us(&hour)};
  std::optional<arch::StubWork> work;
  const arch::Syscall call{SYS_io_uring_enter, {3, 0, 1, 1 | 8, address_in_us(&arguments), 24}};
  REQUIRE(plan_own({call, -EINTR, 1 << 20, Clock::now() + std::chrono::minutes(1)}, work) == Remedy::stub);
  CHECK(work->steps[0].call.arguments[4] == work->sp + offsetof(arch::StubFrame, work.ring_arguments));
  CHECK(work->ring_arguments ==
        std::array<Address, 3>{0x77, 8, work->sp + offsetof(arch::StubFrame, work.timeout)});
  CHECK((work->timeout.tv_sec > 0 && work->timeout.tv_sec < 60));
}

TEST_CASE("an allocation ends although each stop undoes the part that it cuts", "[mend]") {
  constexpr std::uint64_t kStart = 12345, kSize = 1UL << 34;
  const std::uint64_t between_stops = GENERATE(kSize / 3, kSize / 100, kSize / 5000);
  std::mt19937_64 random(between_stops);
  CutCall cut{{SYS_fallocate, {3, 0, kStart, kSize}}, -EINTR, 1 << 20};
  arch::StubWork earlier;
  std::uint64_t done = 0, spent = 0;
  while (done < kSize && spent < 10 * kSize) {
    std::optional<arch::StubWork> work;
    REQUIRE(plan_own(cut, work) == Remedy::stub);
    earlier = *work;
    cut.earlier = &earlier;
    std::uint64_t time = random() % (2 * between_stops);
    spent += time;
    for (cut.step = 0; done < kSize; ++cut.step) {
      const auto& arguments = earlier.steps.at(cut.step).call.arguments;
      REQUIRE(arguments[2] == kStart + done);
      if (arguments[3] > time) break;
      time -= arguments[3];
      done += arguments[3];
    }
  }
  CHECK(done == kSize);
  CHECK(spent < 3 * kSize);
}

}  // namespace stackshot::test
