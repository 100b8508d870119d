#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <csignal>

#include "harness/catch.hpp"
#include "harness/sampled.hpp"
#include "stackshot/recording/partial.hpp"

namespace stackshot::test {
namespace {

bool is_partial(const Sampled& sampled) {
  return std::ranges::count(sampled.recording.notes, kPartialNote) > 0;
}

}  // namespace

TEST_CASE("a sampler that is killed with its job leaves the window so far", "[killed]") {
  const Scratch scratch;
  const std::string path = scratch / "a.shot";
  Target sampler(stackshot({"-q", "-o", path, "--", target_path("shares")}));
  wait_until("a first recording", [&] { return exists(path); });
  const double first = read_samples(path).window().duration;
  double later = first;
  wait_until("a longer one", [&] { return (later = read_samples(path).window().duration) > first; });
  ::kill(-sampler.pid(), SIGKILL);
  sampler.finish();
  const Sampled left = read_samples(path);
  CHECK(is_partial(left));
  CHECK(left.window().duration >= later);
  CHECK_FALSE(left.window().whole_run);
  CHECK_FALSE(left.with("main").empty());
  CHECK_THAT(run_ok(stackshot({"report", path})), has("partial") && has("shares.cpp"));
}

TEST_CASE("an earlier recording stays until a whole one replaces it", "[killed]") {
  const Scratch scratch;
  const Target target({target_path("sleeper")});
  const std::string earlier = contents_of(source_path("tests/data/version-1.shot"));
  const std::string path = scratch.write("a.shot", earlier);
  const int signal = GENERATE(SIGKILL, SIGTERM);
  Child sampler(stackshot({"-q", "-o", path, "-p", target.pid_text(), "-d", "1h", "-r", "20"}));
  wait_until("the partial recording", [&] { return exists(partial_name(path)); });
  sampler.signal(signal);
  sampler.finish();
  if (signal == SIGKILL) {
    CHECK(contents_of(path) == earlier);
    CHECK(is_partial(read_samples(partial_name(path))));
    CHECK_THAT(run(stackshot({"report", path})).err, has("earlier run") && has(partial_name(path)));
  } else {
    CHECK_FALSE(exists(partial_name(path)));
    CHECK_FALSE(is_partial(read_samples(path)));
    CHECK(read_samples(path).recording.processes.at(0).pid == target.pid());
  }
}

TEST_CASE("samples are saved before a silent server is asked and a signal ends that wait", "[killed]") {
  const Descriptor server(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  REQUIRE(::bind(server.get(), reinterpret_cast<sockaddr*>(&address), size) == 0);
  REQUIRE(::listen(server.get(), 8) == 0);
  ::getsockname(server.get(), reinterpret_cast<sockaddr*>(&address), &size);

  const Scratch scratch;
  run_ok({"objcopy", "--strip-debug", target_path("sleeper"), scratch / "stripped"});
  const Target target({scratch / "stripped"});
  Child sampler(
      stackshot({"-q", "--debuginfod", "-o", "a.shot", "-n", "3", "-r", "100", "-p", target.pid_text()}),
      {scratch.path(),
       {"DEBUGINFOD_URLS=http://127.0.0.1:" + std::to_string(ntohs(address.sin_port)),
        "DEBUGINFOD_CACHE_PATH=" + scratch / "cache", "no_proxy=127.0.0.1"}});
  pollfd asked{server.get(), POLLIN, 0};
  wait_until("the request", [&] { return ::poll(&asked, 1, 0) == 1; });
  // A copy, since a reader of the file itself waits for the sampler.
  CHECK(read_samples(scratch.write("copy.shot", contents_of(scratch / "a.shot"))).with("main").size() == 3);
  sampler.signal(SIGINT);
  CHECK(sampler.finish().status == 0);
  const Sampled saved = read_samples(scratch / "a.shot");
  CHECK(saved.with("main").size() == 3);
  CHECK_THAT(contents_of(scratch / "a.shot"), has("interrupted"));
}

}  // namespace stackshot::test
