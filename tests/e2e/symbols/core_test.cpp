#include <algorithm>
#include <csignal>
#include <filesystem>
#include <map>
#include <random>
#include <regex>

#include "harness/catch.hpp"
#include "harness/cores.hpp"
#include "harness/json_output.hpp"
#include "stackshot/process/core/core_file.hpp"
#include "stackshot/session/left_core.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot::test {
namespace {

namespace fs = std::filesystem;
using Lines = std::vector<std::uint32_t>;

/// Runs tests/targets/crasher.cpp to its end in this folder, and gives its core.
std::string crash(const Scratch& folder, const std::string& how,
                  const std::string& program = target_path("crasher"), const Words& environment = {}) {
  Target target(with_cores({program, how, "two words"}), {folder.path(), environment});
  wait_until_asleep(target.pid(), 1);
  target.finish();
  return core_in(folder);
}

SeenSample fatal_sample(const Sampled& sampled) {
  for (const SeenSample& one : sampled.samples) {
    if (one.process.exit && one.process.exit->fatal_tid == one.thread.tid) return one;
  }
  throw std::runtime_error("no thread got a signal");
}

std::string core_notes(const Sampled& sampled) {
  std::string text;
  for (const std::string& note : sampled.recording.notes) text += note + "\n";
  return text;
}

std::map<int, Lines> lines_by_thread(const Sampled& sampled) {
  std::map<int, Lines> lines;
  for (const SeenSample& one : sampled.samples) lines[one.thread.tid] = one.lines_in("crasher.cpp");
  return lines;
}

std::map<int, Lines> lines_by_gdb(const std::string& core) {
  const std::string text = run_ok({"gdb", "-nx", "-batch", "-ex", "echo @\\n", "-ex", "set width 0", "-ex",
                                   "thread apply all bt", target_path("crasher"), core});
  const std::regex thread(R"(^Thread \d+ .*LWP (\d+))");
  const std::regex frame(R"(^#\d+ .*/crasher\.cpp:(\d+)$)");
  std::map<int, Lines> lines;
  int tid = 0;
  for (const std::string_view line : split_lines(std::string_view(text).substr(text.find("@\n")))) {
    std::cmatch found;
    if (std::regex_search(line.begin(), line.end(), found, thread)) tid = std::stoi(found[1]);
    if (std::regex_search(line.begin(), line.end(), found, frame))
      lines[tid].push_back(static_cast<std::uint32_t>(std::stoul(found[1])));
  }
  return lines;
}

/// A small program that crashes in a library of its own. Builds differ in their names and in nothing else.
void build_pair(const Scratch& folder, const std::string& name, const std::string& flags = "") {
  folder.write("part.c",
               "void " + name + "_part(int* p) { *p = 1; }\nvoid enter(void) { " + name + "_part(0); }\n");
  folder.write("app.c", "void enter(void);\nvoid " + name + "_app(void) { enter(); }\nint main(void) { " +
                            name + "_app(); }\n");
  compile(folder, "gcc -g -shared -fPIC part.c -o libpart.so " + flags);
  compile(folder, "gcc -g app.c -L. -lpart -Wl,-rpath,$ORIGIN -o app " + flags);
}

std::string crash_pair(const Scratch& folder) {
  run(with_cores({folder / "app"}), {folder.path()});
  return core_in(folder);
}

}  // namespace

TEST_CASE("the kernel's core has the stacks that gdb finds and the fatal thread first", "[cores]") {
  SKIP_WITHOUT_CORES();
  const Scratch scratch;
  const std::string core = crash(scratch, "store", target_path("crasher"), {"PMI_RANK=7"});
  const Sampled sampled = dumped({"--core", core});
  CHECK(sampled.samples.size() == 6);
  CHECK_THAT(sampled.first_broken() + core_notes(sampled), is_empty());
  CHECK(lines_by_thread(sampled) == lines_by_gdb(core));

  const SeenSample fatal = fatal_sample(sampled);
  CHECK(fatal.lines_in("crasher.cpp") == marked_lines("crasher.cpp", {"store", "crash"}));
  CHECK(fatal.sample.state == ThreadState::running);
  CHECK(fatal.process.command == "crasher");
  CHECK(fatal.process.arguments == Words{target_path("crasher"), "…", "…"});
  CHECK(dumped({"--core", core, "--command-lines"}).recording.processes.at(0).arguments ==
        Words{target_path("crasher"), "store", "two words"});
  CHECK(fatal.process.rank == 7);
  CHECK(fatal.process.exit->signal == SIGSEGV);
  CHECK(sampled.with("doze").at(0).syscall == "pause");
  CHECK(sampled.with("doze").at(0).sample.state == ThreadState::blocked);

  const std::string text = run_ok(stackshot({"dump", "--core", core}));
  CAPTURE(text);
  CHECK_THAT(text, has("3 threads"));
  CHECK(text.find("*nowhere = 1") < text.find("doze"));
}

TEST_CASE("gcore's core has the stacks of a live dump and of gdb", "[cores]") {
  const Scratch scratch;
  const Target target(with_cores({target_path("crasher"), "store"}));
  wait_until_asleep(target.pid(), 1);
  const Sampled live = dumped({"-p", target.pid_text()});
  const std::string core = gcore(target.pid(), scratch);
  const Sampled still = dumped({"--core", core});
  CHECK_THAT(still.first_broken() + core_notes(still), is_empty());
  CHECK(lines_by_thread(still) == lines_by_gdb(core));
  CHECK(still.with("doze").at(0).text() == live.with("doze").at(0).text());
  CHECK(still.with("main").at(0).text() == live.with("main").at(0).text());
  CHECK(still.recording.processes.at(0).arguments == live.recording.processes.at(0).arguments);
  CHECK_FALSE(still.recording.processes.at(0).exit);
}

TEST_CASE("each way to crash leads back to its caller", "[cores]") {
  SKIP_WITHOUT_CORES();
  const auto [how, mark] = GENERATE(table<std::string, std::string>(
      {{"abort", "give_up"}, {"overflow", "overflow"}, {"handler", "crash"}, {"call", "call"}}));
  const Scratch scratch;
  const SeenSample fatal = fatal_sample(dumped({"--core", crash(scratch, how)}));
  CAPTURE(how, fatal.text());
  CHECK(fatal.end != StackEnd::cut);
  REQUIRE_FALSE(fatal.lines_in("crasher.cpp").empty());
  CHECK(fatal.lines_in("crasher.cpp").back() == marked_line("crasher.cpp", mark));
}

TEST_CASE("a core of 10 GiB is read", "[cores]") {
  SKIP_WITHOUT_CORES();
  const Scratch scratch;
  const std::string core = crash(scratch, "huge");
  CHECK(fs::file_size(core) > std::uintmax_t{10} << 30);
  const Sampled sampled = dumped({"--core", core});
  CHECK(fatal_sample(sampled).lines_in("crasher.cpp") == marked_lines("crasher.cpp", {"store"}));
  CHECK(sampled.with("main").size() == 1);
}

TEST_CASE("several cores merge and one bad file does not hide the rest", "[cores]") {
  SKIP_WITHOUT_CORES();
  const Scratch first, second;
  const Words cores = {crash(first, "store"), crash(second, "abort")};
  CHECK(dumped(Words{"--core"} + cores + cores).samples.size() == 12);
  const Outcome outcome = run(stackshot({"dump", "--core", first.write("empty", "")}) + cores);
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, has("empty"));
  CHECK_THAT(outcome.out, has("6 threads") && has("*nowhere = 1") && has("std::abort()"));
}

TEST_CASE("a rebuilt or missing file is named and gives no names", "[cores]") {
  SKIP_WITHOUT_CORES();
  const std::string flags = GENERATE("", "-Wl,--build-id=none");
  CAPTURE(flags);
  const Scratch scratch, root;
  build_pair(scratch, "old", flags);
  const std::string core = crash_pair(scratch);
  const Sampled sound = dumped({"--core", core});
  CHECK(fatal_sample(sound).has("old_app"));
  CHECK((core_notes(sound).find("no build ID") != std::string::npos) == !flags.empty());

  fs::create_directories(root.path() + scratch.path());
  fs::rename(scratch / "libpart.so", root.path() + scratch / "libpart.so");
  fs::rename(scratch / "app", root / "kept app");
  const Sampled missing = dumped({"--core", core});
  CHECK_THAT(core_notes(missing), has("libpart.so is missing") && has("app is missing") && has("--program"));

  build_pair(scratch, "new", flags);
  const Sampled rebuilt = dumped({"--core", core});
  CHECK_THAT(core_notes(rebuilt), has("libpart.so is not the build") && has("app is not the build"));
  CHECK_THAT(fatal_sample(rebuilt).text(), !has("new_") && has("libpart.so"));
  CHECK(fatal_sample(rebuilt).end == StackEnd::cut);

  const Words library = {"--core", core, "--sysroot", root.path()};
  CHECK_THAT(fatal_sample(dumped(library)).text(), has("old_part") && !has("new_"));
  const SeenSample whole = fatal_sample(dumped(library + Words{"--program", root / "kept app"}));
  CHECK_THAT(whole.text(), has("old_part") && has("old_app") && has("complete"));
  CHECK_THAT(core_notes(dumped(library + Words{"--program", target_path("sleeper")})),
             has("sleeper is not the build"));
}

TEST_CASE("a program that the dynamic linker started is found where it is now", "[cores]") {
  SKIP_WITHOUT_CORES();
  const Scratch scratch;
  build_pair(scratch, "old");
  run(with_cores({"/lib64/ld-linux-x86-64.so.2", scratch / "app"}), {scratch.path()});
  fs::rename(scratch / "app", scratch / "moved");
  const Sampled sampled = dumped({"--core", core_in(scratch), "--program", scratch / "moved"});
  CHECK(fatal_sample(sampled).has("old_app"));
  CHECK_THAT(core_notes(sampled), is_empty());
}

TEST_CASE("a truncated core gives what it holds and says so", "[cores]") {
  SKIP_WITHOUT_CORES();
  const Scratch scratch;
  const std::string core = crash(scratch, "store");
  const std::map<int, Lines> whole = lines_by_thread(dumped({"--core", core}));
  const std::vector<CoreSegment> segments = CoreFile(core).segments();
  const auto stack =
      std::ranges::find_if(segments, [on_stack = CoreFile(core).notes().auxiliary(AT_RANDOM)](
                                         const CoreSegment& one) { return one.range.contains(on_stack); });
  fs::resize_file(core, stack->offset);
  const Sampled without_main = dumped({"--core", core});
  CHECK(fatal_sample(without_main).end == StackEnd::complete);
  CHECK(without_main.with("main").empty());

  std::mt19937 random(1);
  for (std::uint64_t size = stack->offset; size > 8192; size = size * (20 + random() % 50) / 100) {
    fs::resize_file(core, size);
    const Sampled part = dumped({"--core", core});
    CHECK_THAT(core_notes(part), has("truncated"));
    CHECK(fatal_sample(part).has("store"));
    for (const auto& [tid, lines] : lines_by_thread(part))
      CHECK(std::ranges::mismatch(lines, whole.at(tid)).in1 == lines.end());
  }
  fs::resize_file(core, 500);
  CHECK_THAT(run(stackshot({"dump", "--core", core})).err, has("truncated"));
}

TEST_CASE("a core has the frames of a script", "[cores]") {
  SKIP_WITHOUT_CORES();
  const Scratch scratch;
  const std::string script = scratch.write("job.py", R"(import ctypes, threading
held, started = threading.Lock(), threading.Event()
def bystander():
    started.set()
    held.acquire()
def culprit():
    ctypes.string_at(0)
held.acquire()
threading.Thread(target=bystander).start()
started.wait()
culprit()
)");
  run(with_cores({"/usr/bin/python3", script}), {scratch.path()});
  const Sampled sampled = dumped({"--core", core_in(scratch)});
  CAPTURE(fatal_sample(sampled).text());
  CHECK(fatal_sample(sampled).has("culprit"));
  CHECK(fatal_sample(sampled).lines_in("job.py").size() == 2);
  REQUIRE(sampled.with("bystander").size() == 1);
  CHECK_FALSE(sampled.with("bystander")[0].has("culprit"));
}

TEST_CASE("what is no core is refused with its cause", "[cores]") {
  const Scratch scratch;
  const auto check = [](const Words& arguments, int status, const std::string& cause) {
    const Outcome outcome = run(stackshot(Words{"dump"} + arguments));
    CHECK(outcome.status == status);
    CHECK_THAT(outcome.err, has(cause) && has("\n  "));
  };
  check({"--core", scratch / "absent"}, 1, "No such file");
  check({"--core", scratch.path()}, 1, "not a regular file");
  check({"--core", scratch.write("text", "some text")}, 1, "not a core");
  check({"--core", scratch.write("packed", "\x28\xb5\x2f\xfd........")}, 1, "compressed data is damaged");
  check({"--core", target_path("sleeper")}, 1, "--program");
  check({"--core", "x", "-p", "4194305"}, 2, "both");
  check({"--core", "x", "--sysroot", scratch / "absent"}, 2, "no such folder");
  check({"-p", "4194305", "--program", target_path("sleeper")}, 2, "only for core files");
  check({scratch / "text"}, 2, "--core");
}

TEST_CASE("a dump is printed even where it cannot be saved", "[cores]") {
  const Scratch scratch;
  const Target target({target_path("sleeper")});
  const std::string source = scratch.write("solver.cpp", "int main() {}");
  const Outcome outcome = run(stackshot({"dump", "-p", target.pid_text(), "-o", source}));
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.out, has("sleeper.cpp"));
  CHECK(contents_of(source) == "int main() {}");
}

TEST_CASE("a launch finds the core of its command", "[cores]") {
  SKIP_WITHOUT_CORES();
  const Scratch scratch, elsewhere;
  scratch.write("core", "an older one");
  Target sampler(with_cores(stackshot(
                     {"-o", "a.shot", "--", "env", "-C", elsewhere.path(), target_path("crasher"), "store"})),
                 {scratch.path()});
  wait_for_wakes(sampler, 10);
  const Outcome outcome = sampler.finish();
  CHECK(outcome.status == 128 + SIGSEGV);
  CHECK_THAT(outcome.out, has("dump --core"));
  const auto exit = read_samples(scratch / "a.shot").recording.processes.back().exit;
  REQUIRE(exit);
  CHECK(exit->core == core_in(elsewhere));
  CHECK(exit->fatal_tid == fatal_sample(dumped({"--core", exit->core})).thread.tid);
}

TEST_CASE("a core pattern becomes a pattern for its file", "[cores]") {
  const Crash crash{.pid = 42, .folder = "/runs/[a]"};
  CHECK(core_glob("core", crash) == "/runs/\\[a]/core");
  CHECK(core_glob("/var/%e*.%p.%%%", crash) == "/var/*\\*.42.%*");
}

TEST_CASE("a compressed core reads as the core itself does", "[cores]") {
  SKIP_WITHOUT_CORES();
  const Scratch folder;
  const std::string core = crash(folder, "store");
  const auto whole = lines_by_thread(dumped({"--core", core}));
  const std::string packed = folder / "packed";
  for (const std::string packer : {"zstd", "lz4", "xz -0", "gzip -1"}) {
    INFO(packer);
    // In two streams, as packers with several threads write it.
    run_ok({"sh", "-c", R"((head -c 99999 "$1" | $0 -c; tail -c +100000 "$1" | $0 -c) >"$2")", packer, core,
            packed});
    const Sampled sampled = dumped({"--core", packed});
    CHECK(lines_by_thread(sampled) == whole);
    CHECK_THAT(core_notes(sampled), is_empty());
    fs::resize_file(packed, fs::file_size(packed) - 500);
    CHECK_THAT(core_notes(dumped({"--core", packed})), has("is truncated"));
  }
  const Outcome outcome = run(stackshot({"dump", "--core", packed}), {"", {"TMPDIR=" + folder / "none"}});
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, has("Set TMPDIR"));
}

}  // namespace stackshot::test
