// What the sampler itself spends.

#include <fmt/format.h>

#include <csignal>
#include <filesystem>
#include <set>
#include <thread>

#include "harness/scripts.hpp"
#include "measure.hpp"
#include "stackshot/process/live/live_process.hpp"
#include "stackshot/recording/file.hpp"

namespace stackshot::test {
namespace {

namespace fs = std::filesystem;

long context_switches(const LiveProcess& process) {
  long switches = 0;
  for (const pid_t tid : process.threads()) {
    const std::string status = process.read(fmt::format("task/{}/status", tid)).value_or("");
    switches +=
        number_field(status, "voluntary_ctxt_switches") + number_field(status, "nonvoluntary_ctxt_switches");
  }
  return switches;
}

}  // namespace

void measure_idle_threads() {
  const Scratch scratch;
  Subject subject(50, 1000);
  const auto measure = [&](const Words& command, int runs) {
    subject.gaps();
    const Cost cost = cost_of(command, runs);
    return std::pair(cost.processor_seconds, subject.gaps().idle_wakeups / runs);
  };
  const auto [ours, our_wakeups] = measure(recording(subject, scratch / "a.shot", {}), 3);
  const auto [eu, eu_wakeups] = measure(eu_stack(subject), 3);
  const auto [gdbs, gdb_wakeups] = measure(gdb(subject), 1);
  heading("1,000 idle threads and one busy: processor time an instant, and wake-ups of the idle threads");
  row("stackshot, 100 instants",
      fmt::format("{:.2f} ms, {} in all (target: 0)", ours / 100 * 1e3, our_wakeups));
  row("eu-stack", fmt::format("{:.0f} ms, {}", eu * 1e3, eu_wakeups));
  row("gdb", fmt::format("{:.0f} ms, {}", gdbs * 1e3, gdb_wakeups));
  row("eu-stack over stackshot", against(eu / (ours / 100), 100, false));
}

void measure_symbols(const Words& program) {
  const Scratch scratch;
  if (program.empty()) compile(scratch, "g++ -O2 -g @built/templates.cpp -o templates");
  const Words command = program.empty() ? Words{scratch / "templates", "forever"} : program;
  const Child target(Words{"sh", "-c", "exec \"$@\" >/dev/null", "sh"} + command);
  const Cost ours = cost_of(recording(target, scratch / "a.shot", {"-d", "2"}));

  const Recording recorded = load(scratch / "a.shot");
  std::string path;
  std::set<std::string> addresses;
  for (const Frame& frame : recorded.frames) {
    if (!recorded.module_of(frame).is_program) continue;
    path = recorded.module_of(frame).path;
    addresses.insert(fmt::format("{:#x}", frame.address));
  }
  const Words listed(addresses.begin(), addresses.end());
  const Cost llvm = cost_of(Words{"llvm-symbolizer", "--obj=" + path} + listed);
  heading(fmt::format(
      "100 samples of a {:.0f} MB program, with {} addresses in it: processor time and peak memory",
      static_cast<double>(fs::file_size(path)) / 1e6, listed.size()));
  row("stackshot record, all of it", cost_text(ours));
  row("llvm-symbolizer", cost_text(llvm));
  row("eu-addr2line", cost_text(cost_of(Words{"eu-addr2line", "-fiC", "-e", path} + listed, 1)));
  if (run({"perf", "record", "-q", "-e", "cpu-clock", "-F", "50", "--call-graph", "dwarf", "-N", "-o",
           scratch / "perf.data", "-p", target.pid_text(), "--", "sleep", "2"})
          .status == 0) {
    // Its helper processes do most of the work, and are not counted as its own time.
    const auto start = std::chrono::steady_clock::now();
    run({"perf", "report", "--stdio", "-i", scratch / "perf.data"});
    row("perf report",
        fmt::format("{:.2f} s by the clock",
                    std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()));
  }
  row("time over llvm-symbolizer's", against(ours.processor_seconds / llvm.processor_seconds, 3));
  row("memory over llvm-symbolizer's", against(ours.megabytes / llvm.megabytes, 1.5));
}

void measure_daemon() {
  const Scratch scratch;
  const Target target({python3(), script("starter.py")});
  Child sampler(recording(target, scratch / "w.shot", {"--signals", "-r", "1000", "-n", "5"}));
  sampler.expect_error_text("ready");
  const LiveProcess process = *LiveProcess::open(sampler.pid());
  heading(
      "A sampler that waits for its signal, on a Python that keeps starting threads (target: no wake-ups, no "
      "growth)");
  for (int window = 1; window <= 1000; ++window) {
    sampler.signal(SIGUSR1);
    sampler.expect_error_text("saved");
    if (window != 10 && window != 100 && window % 500 != 0) continue;
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    const long before = context_switches(process);
    std::this_thread::sleep_for(std::chrono::seconds(2));
    row(fmt::format("after {} windows", window),
        fmt::format("{} wake-ups in 2 s, {} of heap, {} descriptors", context_switches(process) - before,
                    field(*process.read("status"), "RssAnon"),
                    std::distance(fs::directory_iterator("/proc/" + sampler.pid_text() + "/fd"), {})));
  }
}

}  // namespace stackshot::test
