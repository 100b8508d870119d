// What is left of a job that has ended badly: its core, and the recording of a sampler that was killed with
// it.

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <thread>

#include "harness/cores.hpp"
#include "measure.hpp"
#include "stackshot/support/clock.hpp"

namespace stackshot::test {
namespace {

void measure_core(const std::string& how) {
  const Scratch scratch;
  run(with_cores({target_path("crasher"), how}), {scratch.path()});
  const std::string core = core_in(scratch);
  const std::string size = fmt::format("{} MB", std::filesystem::file_size(core) / 1'000'000);
  row("dump --core, " + size, cost_text(cost_of(stackshot({"dump", "--core", core}))));
  const Words gdb = {"gdb", "-nx", "-batch", "-ex", "thread apply all bt", target_path("crasher"), core};
  row("gdb, " + size, cost_text(cost_of(gdb)));
}

double part_kept_after(double seconds) {
  const Scratch scratch;
  Target sampler(stackshot({"-q", "-o", scratch / "a.shot", "--", target_path("shares")}));
  std::this_thread::sleep_for(from_seconds(seconds));
  ::kill(-sampler.pid(), SIGKILL);
  sampler.finish();
  return read_samples(scratch / "a.shot").window().duration / seconds;
}

}  // namespace

void measure_aftermath() {
  heading("Core files, and a sampler that is killed");
  for (const char* how : {"store", "huge"}) measure_core(how);
  double least = 1;
  for (double seconds = 1; seconds < 6; seconds *= 1.15) least = std::min(least, part_kept_after(seconds));
  row("least part of the window left by SIGKILL after 1 to 6 s", against(least, 0.5, false));
}

}  // namespace stackshot::test
