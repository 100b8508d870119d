#include <cmath>
#include <csignal>
#include <sstream>

#include "harness/catch.hpp"
#include "harness/json_output.hpp"
#include "harness/paths.hpp"

namespace stackshot::test {
namespace {

const Words kMpirun = {"mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "3"};

/// Asked before any case of a test runs, since a skip of one would hide a failure of another.
bool has_both_compilers() { return is_installed("g++") && is_installed("clang++"); }

std::string built(const Words& compiler, const std::string& name, const Scratch& scratch) {
  run_ok(compiler +
         Words{"-O2", "-g", source_path("tests/targets/parallel/" + name + ".cpp"), "-o", scratch / name});
  return scratch / name;
}

nlohmann::json marked_site(const nlohmann::json& report, const std::string& name, const std::string& mark) {
  return site_at(report, name + ".cpp", marked_line("parallel/" + name + ".cpp", mark));
}

std::string place(const std::string& name, const std::string& mark) {
  return name + ".cpp:" + std::to_string(marked_line("parallel/" + name + ".cpp", mark));
}

/// What the program `pacing` measured.
struct Pace {
  explicit Pace(const std::string& output) { std::istringstream(output) >> culprit >> rounds; }

  double culprit = 0;
  double rounds = 0;
};

/// Five points at 500 instants. A crowded machine gives fewer, and misses more in some phases than in others.
double margin_for(const nlohmann::json& report, double windows = 1) {
  const double instants = report["instants"].get<double>() / windows;
  const double missed = report["missed"].get<double>() / windows;
  return (instants >= 450 ? 0.05 : 2 / std::sqrt(instants)) + missed / (instants + missed) / 2;
}

/// The figure in the column "if gone" of a line's row.
double predicted_speedup(const std::string& screen, const std::string& place) {
  const std::size_t end = screen.find("x  " + place + " ");
  REQUIRE(end != std::string::npos);
  return std::stod(screen.substr(screen.rfind(' ', end)));
}

void check_broadcast(const Words& files, const Scratch& scratch) {
  // Starting MPI takes as long as the machine likes, so only the time after it is compared.
  const auto report =
      json_from(Words{"report", "--focus", "^spin_for$|Bcast", "--relative"} + files, {scratch.path()});
  const auto compute = marked_site(report, "broadcast", "compute")["ranks"];
  CHECK(compute["most_rank"] == 0);
  CHECK(compute["most"] > 0.8);
  CHECK(compute["median"] == 0);
  const auto wait = marked_site(report, "broadcast", "wait")["ranks"];
  CHECK(wait["least_rank"] == 0);
  CHECK(wait["median"] == 1);

  const std::string screen = run_ok(stackshot(Words{"report"} + files), {scratch.path()});
  CHECK_THAT(screen, has("broadcast (ranks 0-2)"));
  CHECK_THAT(screen, has("MPI_Bcast(&value") && has("ranks: least"));
  CHECK_THAT(screen.substr(0, screen.find(':')), !has("mpirun"));
}

}  // namespace

TEST_CASE("a 64 to 36 OpenMP program stays so at any number of threads", "[parallel][paced]") {
  SKIP_UNLESS(has_both_compilers(), "a compiler is not installed");
  const std::string compiler = GENERATE("g++", "clang++");
  const Scratch scratch;
  const std::string program = built({compiler, "-fopenmp"}, "openmp", scratch);
  for (const int threads : {1, 2, 4}) {
    INFO(compiler << " with " << threads << " threads");
    Child child({program}, {"", {"OMP_NUM_THREADS=" + std::to_string(threads)}});
    child.expect_line("ready");
    run_ok(stackshot({"record", "-q", "-p", child.pid_text(), "-d", "3", "-o", scratch / "o.shot"}));
    const auto report = json_from({"report", scratch / "o.shot"});
    CHECK(marked_site(report, "openmp", "shared")["share"].get<double>() == Approx(0.64).margin(0.22));
    CHECK(marked_site(report, "openmp", "lopsided")["share"].get<double>() == Approx(0.36).margin(0.22));
    CHECK(report["joined"].get<double>() / report["samples"].get<double>() ==
          Approx(1 - 1.0 / threads).margin(0.22));
    if (threads > 1)
      CHECK_THAT(run_ok(stackshot({"report", scratch / "o.shot"})), has("waiting at an OpenMP barrier"));
  }
}

TEST_CASE("a nested region's workers are joined all the way to main", "[parallel]") {
  SKIP_UNLESS(has_both_compilers(), "a compiler is not installed");
  const std::string compiler = GENERATE("g++", "clang++");
  const Scratch scratch;
  Child child({built({compiler, "-fopenmp"}, "nested", scratch)});
  child.expect_line("ready");
  run_ok(stackshot({"-q", "-p", child.pid_text(), "-n", "10", "-r", "50", "-o", scratch / "o.shot"}));
  const auto report = json_from({"report", scratch / "o.shot"});
  CHECK(marked_site(report, "nested", "outer")["share"].get<double>() == Approx(1));
  for (const char* mark : {"to_left", "left", "to_right", "right"}) {
    CAPTURE(compiler, mark);
    CHECK(marked_site(report, "nested", mark)["share"].get<double>() == Approx(0.5));
  }
}

TEST_CASE("wall shares and speed-ups agree with programs that time themselves", "[parallel][wall][paced]") {
  const Scratch scratch;
  const std::string program = built({"g++", "-fopenmp"}, "pacing", scratch);
  const Setting setting{scratch.path(), {"OMP_WAIT_POLICY=passive"}};
  for (const std::string shape : {"phases", "pipeline", "producer", "pool", "lock", "holder"}) {
    const Pace pace(
        run_ok(stackshot({"record", "-q", "-r", "125", "-o", "o.shot", "--", program, shape, "4"}), setting));
    const std::string screen = run_ok(stackshot({"report", "--hide", "target.hpp|^nap$", "o.shot"}), setting);
    INFO(shape << " measured " << pace.culprit << "\n" << screen);
    const auto report = json_from({"report", "o.shot"}, setting);
    CHECK(marked_site(report, "pacing", shape)["wall"].get<double>() ==
          Approx(pace.culprit).margin(margin_for(report)));
    CHECK_THAT(screen, has("--site " + place("pacing", shape)));
    // The pipeline's other stages are never seen at work, so its screen may be that of one thread.
    if (shape != "pipeline") CHECK_THAT(screen, has("at work") && has("Waiting for other threads"));
    if (shape == "lock" || shape == "holder")
      CHECK_THAT(screen, has("keeps") && has(place("pacing", "locking")));
    if (shape != "phases" && shape != "lock") continue;
    const Pace fixed(run_ok({program, shape, "2", "fixed"}, setting));
    // Compared as the part of the time that is left, whose error does not grow with the speed-up.
    CHECK(1 / predicted_speedup(screen, place("pacing", shape)) ==
          Approx(pace.rounds / fixed.rounds).margin(margin_for(report) + 0.05));
  }
}

TEST_CASE("an imbalanced MPI job's clock goes to the line that the others wait for",
          "[parallel][wall][paced]") {
  SKIP_UNLESS(is_installed("mpicxx"), "Open MPI is not installed");
  const Scratch scratch;
  const std::string program = built({"mpicxx"}, "imbalance", scratch);
  const auto check = [&](const Words& command, const Words& files) {
    const double serial = std::stod(run_ok(command, {scratch.path()}));
    const auto report = json_from(Words{"report"} + files, {scratch.path()});
    const auto wall = [&](const char* mark) {
      return marked_site(report, "imbalance", mark)["wall"].get<double>();
    };
    CHECK(wall("alone") / (wall("alone") + wall("together")) ==
          Approx(serial).margin(margin_for(report, double(files.size()))));
    CHECK(wall("wait") < wall("alone") / 2);
  };
  check(stackshot(Words{"record", "-q", "-r", "100", "-o", "job.shot", "--"} + kMpirun + Words{program}),
        {"job.shot"});
  check(kMpirun + stackshot({"record", "-q", "-r", "100", "-o", "run.%r.shot", "--", program}),
        {"run.0.shot", "run.1.shot", "run.2.shot"});
}

TEST_CASE("an MPI job under stackshot shows the rank that the others wait for", "[parallel]") {
  SKIP_UNLESS(is_installed("mpicxx"), "Open MPI is not installed");
  const Scratch scratch;
  const std::string program = built({"mpicxx"}, "broadcast", scratch);
  run_ok(stackshot(Words{"record", "-q", "-o", "job.shot", "--"} + kMpirun + Words{program}),
         {scratch.path()});
  check_broadcast({"job.shot"}, scratch);
}

TEST_CASE("the recordings of MPI ranks are read as one", "[parallel]") {
  SKIP_UNLESS(is_installed("mpicxx"), "Open MPI is not installed");
  const Scratch scratch;
  const std::string program = built({"mpicxx"}, "broadcast", scratch);
  run_ok(kMpirun + stackshot({"record", "-q", "-o", "run.%r.shot", "--", program}), {scratch.path()});
  check_broadcast({"run.0.shot", "run.1.shot", "run.2.shot"}, scratch);
}

TEST_CASE("a dump of a hung MPI job singles out the odd rank", "[parallel]") {
  SKIP_UNLESS(is_installed("mpicxx"), "Open MPI is not installed");
  const Scratch scratch;
  Child job(kMpirun + Words{built({"mpicxx"}, "broadcast", scratch), "hang"});
  std::string pids = job.read_line();
  for (int rank = 1; rank < 3; ++rank) pids += "," + job.read_line();

  std::string dump;
  wait_until("ranks 0 and 2 to wait on one stack", [&] {
    dump = run_ok(stackshot({"dump", "-p", pids}));
    return dump.find("2 threads of broadcast (ranks 0,2)") != std::string::npos &&
           dump.find("in pause") != std::string::npos;
  });
  job.signal(SIGTERM);
  job.finish();
  CHECK_THAT(dump, has("main of broadcast (rank 1); blocked in pause"));
  CHECK_THAT(dump, has(place("broadcast", "hang")));
}

}  // namespace stackshot::test
