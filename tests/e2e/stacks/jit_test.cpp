// Code that is made at run time. The tests tagged [.real-jits] are `./dev jits`.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "harness/catch.hpp"
#include "harness/sampled.hpp"
#include "stackshot/process/live/live_process.hpp"

namespace stackshot::test {
namespace {

namespace fs = std::filesystem;

/// A target that may write a perf map, which nothing else would remove.
struct Jit : Target {
  using Target::Target;
  ~Jit() {
    signal(SIGKILL);
    fs::remove(map());
  }
  std::string map() const { return "/tmp/perf-" + pid_text() + ".map"; }
};

Words small_jit(const Scratch& scratch, const std::string& way) {
  compile(scratch, "gcc -c -O2 -g @built/jitted.c -DWORK=work_red -DROUNDS=3 -o red.o");
  compile(scratch, "gcc -c -O2 -g @built/jitted.c -DWORK=work_tan -DROUNDS=4 -o tan.o");
  return {target_path("jit"), way, scratch / "red.o", scratch / "tan.o"};
}

std::string notes_of(const Sampled& sampled) {
  return fmt::format("{}", fmt::join(sampled.recording.notes, "\n"));
}

void check_no_stale_name(const Sampled& sampled) {
  for (const std::string colour : {"red", "tan"}) {
    for (const SeenSample& one : sampled.with("work_" + colour)) {
      INFO(one.text());
      CHECK(one.has("use_" + colour));
    }
  }
}

/// Records while the JIT goes from red to tan.
Sampled sample_across_swap(Jit& jit) {
  const Scratch scratch;
  Child sampler(stackshot({"-q", "--signals", "-r", "200", "-p", jit.pid_text(), "-o", scratch / "a.shot"}));
  sampler.expect_error_text("ready");
  sampler.signal(SIGUSR1);
  wait_for_wakes(sampler, 60);
  jit.send_line();
  jit.expect_line("ready");
  wait_for_wakes(sampler, 60);
  sampler.signal(SIGINT);
  REQUIRE(sampler.finish().status == 0);
  return read_samples(scratch / "a.shot");
}

/// The samples of the threads that were seen in a function, of which nearly all must be whole.
Sampled sample_real(const std::string& name, const Jit& jit, const std::string& function,
                    const Words& options = {}) {
  Sampled sampled = sample(jit.pid(), Words{"-n", "200", "-r", "200"} + options);
  const int tid = sampled.with(function).at(0).thread.tid;
  std::erase_if(sampled.samples, [&](const SeenSample& one) { return one.thread.tid != tid; });
  const auto cut =
      static_cast<std::size_t>(std::ranges::count(sampled.samples, StackEnd::cut, &SeenSample::end));
  fmt::print("{}: {} of {} stacks cut\n", name, cut, sampled.samples.size());
  for (const SeenSample& one : sampled.samples) {
    if (one.end == StackEnd::cut) UNSCOPED_INFO(one.text());
  }
  CHECK(cut * 10 < sampled.samples.size());
  return sampled;
}

double share_on_lines(const Sampled& sampled, const std::string& file) {
  const auto wanted = marked_lines("built/" + file, {"work", "solve"});
  const auto count = std::ranges::count_if(sampled.samples, [&](const SeenSample& one) {
    const auto lines = one.lines_in(file);
    return std::search(lines.begin(), lines.end(), wanted.begin(), wanted.end()) != lines.end();
  });
  return static_cast<double>(count) / static_cast<double>(sampled.samples.size());
}

std::string built(const std::string& name) { return source_path("tests/targets/built/" + name); }

}  // namespace

TEST_CASE("a JIT's code has its name and callers before and after its address is used again", "[jit]") {
  const Scratch scratch;
  const std::string way = GENERATE("map", "object");
  Jit jit(small_jit(scratch, way));
  const Sampled sampled = sample_across_swap(jit);
  check_no_stale_name(sampled);
  for (const char* name : {"work_red", "work_tan"}) {
    const auto calling = sampled.with(name);
    const auto one =
        std::ranges::find_if(calling, [](const SeenSample& each) { return each.has("called_back"); });
    REQUIRE(one != calling.end());
    INFO(one->text());
    CHECK(one->end == (way == "map" ? StackEnd::inferred : StackEnd::complete));
    CHECK(one->frames.at(1).module == "[jit]");
    CHECK(one->frames.at(1).line == (way == "map" ? 0 : marked_line("built/jitted.c", "call-back")));
    CHECK(one->frames.back().function == "_start");
  }
}

TEST_CASE("code that is replaced without a word loses its name", "[jit]") {
  const Scratch scratch;
  Jit jit(small_jit(scratch, GENERATE("map", "object")) + Words{"unsaid"});
  const Sampled sampled = sample_across_swap(jit);
  check_no_stale_name(sampled);
  CHECK_FALSE(sampled.with("work_red").empty());
  CHECK_FALSE(sampled.with("use_tan").empty());
}

TEST_CASE("functions that take turns at one address are never mixed up", "[jit]") {
  const Scratch scratch;
  const Jit jit(small_jit(scratch, GENERATE("map", "object")) + Words{"swapping"});
  const Sampled sampled = sample(jit.pid(), {"-n", "200", "-r", "200"});
  check_no_stale_name(sampled);
  CHECK(sampled.with("work_").size() > 10);
}

TEST_CASE("a place whose code a JIT has replaced is watched beyond its trial", "[jit]") {
  const Scratch scratch;
  const Jit jit(small_jit(scratch, "object") + Words{"swapping"});
  const std::string log = run(stackshot({"-q", "--verbose", "-n", "300", "-r", "100", "-o",
                                         scratch / "a.shot", "-p", jit.pid_text()}))
                              .err;
  CHECK_THAT(log, has("a JIT has replaced the code"));
  check_no_stale_name(read_samples(scratch / "a.shot"));
}

TEST_CASE("a map that the process cannot have written is not read", "[jit]") {
  SKIP_UNLESS(is_root(), "giving a file away needs root");
  const Scratch scratch;
  const Jit jit(small_jit(scratch, "map"));
  const std::string fault = GENERATE("another user", "older", "not a regular file");
  if (fault == "another user") REQUIRE(::chown(jit.map().c_str(), 65534, 65534) == 0);
  if (fault == "older")
    fs::last_write_time(jit.map(), fs::last_write_time(jit.map()) - std::chrono::hours(1));
  if (fault == "not a regular file") {
    const std::string copy = scratch.write("copy.map", contents_of(jit.map()));
    fs::remove(jit.map());
    fs::create_symlink(copy, jit.map());
  }
  const Sampled sampled = sample(jit.pid());
  CHECK(sampled.with("work_red").empty());
  CHECK_FALSE(sampled.with("use_red").empty());
  CHECK_THAT(notes_of(sampled), has(fault));
}

TEST_CASE("a map is read in the process's own namespaces", "[jit]") {
  SKIP_UNLESS(run({"unshare", "-mpf", "true"}).status == 0, "making namespaces needs root");
  const Scratch scratch;
  small_jit(scratch, "map");
  fs::copy(target_path("jit"), scratch / "jit");
  const Target wrapper({"unshare", "-mpf", "--kill-child", "sh", "-c",
                        "mount -t tmpfs none /tmp && exec ./jit map red.o tan.o"},
                       {scratch.path()});
  const pid_t pid = LiveProcess::open(wrapper.pid())->children_of(wrapper.pid()).at(0);
  CHECK_FALSE(sample(pid).with("work_red").empty());
}

TEST_CASE("node's functions have names with its flag and the report names that flag", "[jit]") {
  const Scratch scratch;
  const Jit named({"node", "--perf-basic-prof", "--interpreted-frames-native-stack", built("work.js")},
                  {scratch.path()});
  const Sampled sampled = sample_real("node", named, "work.js");
  CHECK(sampled.share_of("solve ") > 0.5);
  CHECK_THAT(notes_of(sampled), !has("--perf-basic-prof"));
  named.signal(SIGKILL);
  const Jit plain({"node", built("work.js")});
  CHECK_THAT(notes_of(sample(plain.pid())), has("--perf-basic-prof"));
}

TEST_CASE("Julia's functions have lines with its variable", "[.real-jits]") {
  const Words arguments = GENERATE(Words{}, Words{"in-a-task"});
  const Jit julia(Words{"julia", built("work.jl")} + arguments,
                  {"", {"ENABLE_GDBLISTENER=1", "OPENBLAS_NUM_THREADS=1"}});
  CHECK(share_on_lines(sample_real("Julia", julia, "solve"), "work.jl") > 0.2);
}

TEST_CASE("the report names Julia's variable", "[.real-jits]") {
  const Jit julia({"julia", built("work.jl")}, {"", {"OPENBLAS_NUM_THREADS=1"}});
  CHECK_THAT(notes_of(sample_real("Julia with no names", julia, "jl_")), has("ENABLE_GDBLISTENER=1"));
}

TEST_CASE("numba's functions have names and with its variable lines", "[.real-jits]") {
  const bool has_lines = GENERATE(false, true);
  const Jit numba({"python", built("work.py")},
                  {"", {has_lines ? "NUMBA_DEBUGINFO=1" : "NUMBA_DEBUGINFO=0"}});
  const Sampled sampled = sample_real("numba", numba, "__main__::");
  CHECK(sampled.share_of("__main__::") > 0.8);
  CHECK((notes_of(sampled).find("NUMBA_DEBUGINFO=1") == std::string::npos) == has_lines);
  if (has_lines) CHECK(share_on_lines(sampled, "work.py") > 0.3);
}

TEST_CASE("Python's trampolines for perf are crossed", "[.real-jits]") {
  const Jit python({"python", "-X", "perf", built("work.py"), "plain"});
  CHECK(sample_real("python -X perf", python, "py::work", {"--interpreter-frames"}).share_of("py::solve") >
        0.8);
}

}  // namespace stackshot::test
