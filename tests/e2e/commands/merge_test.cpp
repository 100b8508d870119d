// Many recordings as one: folders, compressed files and `merge`.

#include <fmt/format.h>

#include <csignal>
#include <filesystem>
#include <random>

#include "harness/catch.hpp"
#include "harness/json_output.hpp"
#include "harness/sampled.hpp"
#include "harness/synthetic.hpp"
#include "stackshot/recording/file.hpp"
#include "stackshot/support/zstd.hpp"

namespace stackshot::test {
namespace {

Recording rank_of_job(int rank, std::mt19937& random) {
  const auto below = [&](unsigned limit) { return static_cast<int>(random() % limit); };
  Recording recording = parse_recording(contents_of(source_path("tests/data/version-2.shot")), "");
  if (below(4) > 0) {
    Synthetic app;
    app.process("sim", 200 + rank, rank)
        .running(1, "main@m.cpp:1")
        .source("m.cpp", 1 + random() % 4, "step();");
    for (int threads = 1 + below(2); threads > 0; --threads) {
      for (int runs = 1 + below(5); runs > 0; --runs) {
        const std::string stack =
            fmt::format("main@m.cpp:{} ; f{}@f.cpp:{}", 1 + below(4), below(3), 1 + below(2));
        if (below(3) == 0) app.blocked(1 + below(9), stack + " ; MPI_Barrier!libmpi.so", "poll");
        if (below(9) == 0) app.ending(1, stack, StackEnd::cut, "no table");
        app.running(1 + below(9), stack);
      }
      app.thread("helper");
    }
    recording = app.build();
  }
  recording.windows[0].started = 1.7e9 + rank / 3.0;
  recording.notes.push_back(fmt::format("Note {}.", below(3)));
  for (Sample& sample : recording.samples) sample.weight *= 1 + below(100) / 301.0;
  return recording;
}

std::string saved_rank(const Scratch& scratch, const std::string& name, int rank) {
  std::mt19937 random(static_cast<unsigned>(rank));
  save(rank_of_job(rank, random), scratch.write(name, ""));
  return scratch / name;
}

}  // namespace

TEST_CASE("a merge of merges reads exactly as its inputs do", "[merge]") {
  const unsigned seed = GENERATE(1U, 2U, 3U);
  INFO("seed " << seed);
  std::mt19937 random(seed);
  const Scratch scratch;
  // Each has its recordings under one name, which some commands print.
  const Setting apart{scratch / "apart"};
  const Setting merged{scratch / "merged"};
  Words files;
  for (int rank = 0; rank < 12; ++rank) {
    files.push_back(
        scratch.write(fmt::format("apart/job/{:02}.shot{}", rank, random() % 2 ? ".zst" : ""), "{"));
    if (rank % 5 != 4) save(rank_of_job(rank, random), files.back());
  }
  for (int step = 0; files.size() > 1; ++step) {
    const std::size_t count = std::min<std::size_t>(2 + random() % 3, files.size());
    const auto first = files.begin() + std::ptrdiff_t(random() % (files.size() - count + 1));
    const std::string output = scratch / fmt::format("{}.shot{}", step, random() % 2 ? ".zst" : "");
    run_ok(stackshot(Words{"merge", "-o", output} + Words(first, first + std::ptrdiff_t(count))));
    *first = output;
    files.erase(first + 1, first + std::ptrdiff_t(count));
  }
  scratch.write("merged/job", contents_of(files.front()));

  CHECK_THAT(run_ok(stackshot({"report", "job"}), merged), has("2 of the 12 files could not be read"));
  std::vector<Words> commands = {{"report"},
                                 {"report", "--all"},
                                 {"report", "--json"},
                                 {"report", "--by", "process"},
                                 {"report", "--rank", "1-6", "--from", "0.3"},
                                 {"samples", "--top", "5"},
                                 {"samples", "--json"},
                                 {"callers", "m.cpp:main"},
                                 {"annotate", "m.cpp"},
                                 {"diff", source_path("tests/data/version-1.shot")}};
  for (const char* format : {"html", "dot", "flamegraph", "pprof", "folded", "speedscope", "callgrind"})
    commands.push_back({"export", "-f", format});
  for (const Words& command : commands) {
    INFO(command.front() << " " << command.back());
    const Words line = stackshot(command + Words{"job"});
    CHECK(run_ok(line, apart) == run_ok(line, merged));
  }
  run_ok(Words{"taskset", "-c", std::to_string(::sched_getcpu())} +
             stackshot({"merge", "job", "-o", "at once.shot"}),
         apart);
  run_ok(stackshot({"merge", "job", "-o", "again.shot"}), merged);
  CHECK(contents_of(scratch / "apart/at once.shot") == contents_of(scratch / "merged/again.shot"));
}

TEST_CASE("merge destroys no input and no other kind of file", "[merge]") {
  const Scratch scratch;
  const std::string input = saved_rank(scratch, "job/a.shot", 0);
  saved_rank(scratch, "job/b.shot", 1);
  std::filesystem::create_symlink(input, scratch / "soft.shot");
  std::filesystem::create_hard_link(input, scratch / "hard.shot");
  scratch.write("data.tar.zst", zstd_pack("precious"));
  scratch.write("notes.txt", "precious");
  scratch.write("bad/a.shot", "{");
  scratch.write("bad/b.shot", "");
  const auto check_refusal = [&](const std::string& from, const std::string& output,
                                 const std::string& cause) {
    const std::string before = contents_of(scratch / output);
    const Outcome outcome = run(stackshot({"merge", from, "-o", output}), {scratch.path()});
    CHECK(outcome.status != 0);
    CHECK_THAT(outcome.err, has(cause));
    CHECK(contents_of(scratch / output) == before);
  };
  for (const char* output : {"job/../job/a.shot", "soft.shot", "hard.shot"})
    check_refusal("job", output, "one of the inputs");
  for (const char* output : {"data.tar.zst", "notes.txt"}) check_refusal("job", output, "not a recording");
  check_refusal("bad", "job/a.shot", "none of the 2 files");
  for (const Words& wrong : {Words{"job"}, {"-o", "x.shot"}, {"job", "-o", "%r.shot"}, {"job", "-o", "-"}})
    CHECK(run(stackshot(Words{"merge"} + wrong), {scratch.path()}).status == 2);
  // An earlier result may be replaced, under any name.
  for (int time = 0; time < 2; ++time) run_ok(stackshot({"merge", "job", "-o", "all.zst"}), {scratch.path()});
}

TEST_CASE("a folder stands for the recordings that lie in it", "[merge]") {
  const Scratch scratch;
  const Words files = {saved_rank(scratch, "my job/a.shot", 0), saved_rank(scratch, "my job/b.shot.zst", 1)};
  for (const char* other : {".hidden.shot", "a.txt", "core.zst", "inner.shot/c.shot"})
    saved_rank(scratch, std::string("my job/") + other, 2);
  const std::string folder = scratch / "my job";
  CHECK(json_from({"report", folder}) == json_from(Words{"report"} + files));
  CHECK_THAT(run(stackshot({"symbolize", folder})).err, has("a.shot: added") && has("b.shot.zst: added"));
  CHECK_THAT(run_ok(stackshot({"export", "-f", "index", folder})), has("a.html") && has("b.html"));
  CHECK(run(stackshot({"export", folder, "-f", "html", "-o", files[1]})).status == 2);

  scratch.write("empty/a.txt", "");
  const Outcome outcome = run(stackshot({"report", scratch / "empty"}));
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, has("there is no recording") && has("empty"));
}

TEST_CASE("a merged file beside its inputs does not count them twice", "[merge]") {
  const Scratch scratch;
  const Words files = {saved_rank(scratch, "a.shot", 0), saved_rank(scratch, "b.shot", 1)};
  saved_rank(scratch, "c.shot", 2);
  const auto before = json_from({"report", scratch.path()});
  run_ok(stackshot(Words{"merge", "-o", scratch / "ab.shot.zst"} + files));
  CHECK(json_from({"report", scratch.path()}) == before);
  CHECK_THAT(run(stackshot({"report", scratch.path()})).err,
             has("ab.shot.zst repeats samples of") && has("/b.shot repeats"));
}

TEST_CASE("the warnings of many damaged files leave room for the report", "[merge]") {
  const Scratch scratch;
  saved_rank(scratch, "good.shot", 0);
  for (int rank = 0; rank < 50; ++rank) scratch.write(fmt::format("{}.shot", rank), "");
  const Outcome outcome = run(stackshot({"report", scratch.path()}));
  CHECK_THAT(outcome.err, has("40 more such files"));
  CHECK_THAT(outcome.out, has("50 of the 51 files could not be read"));
}

TEST_CASE("every command that saves compresses a name that ends in .zst", "[merge]") {
  const Scratch scratch;
  const Target target({target_path("shares")});
  const Setting here{scratch.path()};
  run_ok(stackshot({"dump", "-p", target.pid_text(), "-o", "dump.shot.zst"}), here);
  run_ok(stackshot({"symbolize", "dump.shot.zst", "-o", "named.shot.zst"}), here);
  Child sampler(
      stackshot({"-q", "-p", target.pid_text(), "--signals", "-n", "3", "-r", "200", "-o", "w.shot.zst"}),
      here);
  sampler.expect_error_text("ready");
  for (int window = 0; window < 2; ++window) {
    sampler.signal(SIGUSR1);
    sampler.expect_error_text("saved");
  }
  sampler.signal(SIGTERM);
  sampler.finish();
  Child killed(stackshot({"-q", "-p", target.pid_text(), "-d", "1h", "-o", "w.shot.zst"}), here);
  wait_until("a partial recording", [&] { return exists(scratch / "w.shot.zst.partial"); });
  for (const char* name :
       {"dump.shot.zst", "named.shot.zst", "w.shot.zst", "w.2.shot.zst", "w.shot.zst.partial"}) {
    INFO(name);
    CHECK(is_zstd(contents_of(scratch / name)));
    CHECK(json_from({"report", name}, here)["samples"] > 0);
  }
  CHECK_THAT(run(stackshot({"report"}), here).err, has("reading w.2.shot.zst"));
}

TEST_CASE("mpirun reduces its ranks' recordings by node", "[merge]") {
  SKIP_UNLESS(is_installed("mpirun"), "Open MPI is not installed");
  const Scratch scratch;
  for (const char* folder : {"ranks", "nodes"}) std::filesystem::create_directory(scratch / folder);
  const Words mpirun = {"mpirun", "--allow-run-as-root", "--oversubscribe"};
  run_ok(
      mpirun + Words{"-n", "3"} + stackshot({"record", "-q", "-o", "ranks/%r.shot.zst", "--", "sleep", "1"}),
      {scratch.path()});
  run_ok(mpirun + Words{"--map-by", "ppr:1:node"} +
             stackshot({"merge", "-q", "ranks", "-o", "nodes/%h.shot.zst"}),
         {scratch.path()});
  CHECK(std::distance(std::filesystem::directory_iterator(scratch / "nodes"), {}) == 1);
  CHECK(json_from({"report", scratch / "nodes"}) == json_from({"report", scratch / "ranks"}));
  CHECK_THAT(run_ok(stackshot({"report", scratch / "nodes"})), has("sleep (ranks 0-2)"));
}

}  // namespace stackshot::test
