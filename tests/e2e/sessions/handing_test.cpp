// Work that one thread hands to another, against what the programs measure themselves.

#include <fmt/format.h>
#include <re2/re2.h>

#include <cmath>
#include <map>
#include <sstream>

#include "harness/catch.hpp"
#include "harness/json_output.hpp"
#include "harness/paths.hpp"

namespace stackshot::test {
namespace {

const std::string kSystemPython = "/usr/bin/python3";

std::string parallel_target(const std::string& name) { return source_path("tests/targets/parallel/" + name); }

/// What such a program prints.
struct Timing {
  explicit Timing(const std::string& output) { std::istringstream(output) >> began >> serial >> calling; }

  double whole() const { return serial + calling; }

  double began = 0;
  double serial = 0;
  double calling = 0;
};

class Handing {
 public:
  explicit Handing(std::string source) : source_(std::move(source)) {
    run_ok({"g++", "-O1", "-g", parallel_target("solver.cpp"), "-o", scratch_ / "solver"});
    if (source_.ends_with(".py")) command_ = {kSystemPython, parallel_target(source_)};
    if (source_.ends_with(".R")) command_ = {"Rscript", "--default-packages=base", parallel_target(source_)};
    if (!command_.empty()) return;
    command_ = {scratch_ / "handing"};
    run_ok({"g++", "-O1", "-g", "-fopenmp", parallel_target(source_), "-o", command_[0], "-lopenblas",
            "-ltbb", "-lfftw3_threads", "-lfftw3"});
  }

  void check(const std::string& kind, const Words& counts = {"1", "2", "8"}, double seconds = 0.3) {
    for (const std::string& workers : counts) {
      const Words program = command_ + Words{kind, workers};
      const auto [timing, from] = record(program, seconds);
      const Words report = {"report", "o.shot",
                            "--from", fmt::format("{:.4f}", std::max(from, 0.0)),
                            "--to",   fmt::format("{:.4f}", from + timing.whole())};
      const nlohmann::json json = json_from(report, setting_);
      const std::string screen =
          run_ok(stackshot(report +
                           Words{"--hide",
                                 R"(^(target\.hpp|solver\.cpp)$|\bwork$|by_|lambda|^each$|^solve$|^call$)"}),
                 setting_);
      INFO(kind << " with " << workers << " workers\n" << screen);
      CHECK(wall(json, "calling") == Approx(timing.calling / timing.whole()).margin(0.08));
      CHECK(wall(json, "serial") == Approx(timing.serial / timing.whole()).margin(0.08));
      if (workers == "2") check_speedups(program, timing, screen);
    }
  }

 private:
  /// A crowded machine gives few instants, and misses some. So the program is made to last longer, until that
  /// cannot account for half of the margin. Also gives the time in the window at which it began.
  std::pair<Timing, double> record(const Words& program, double seconds) {
    for (;; seconds *= 2.5) {
      setting_.environment.back() = fmt::format("HANDED={}", seconds);
      const Timing timing(
          run_ok(stackshot(Words{"record", "-q", "-r", fmt::format("{:.0f}", 5 + 40 / seconds), "-o",
                                 "o.shot", "--"} +
                           program),
                 setting_));
      const nlohmann::json recording = nlohmann::json::parse(contents_of(scratch_ / "o.shot"));
      const double from = timing.began - recording["windows"][0]["started"].get<double>();
      std::map<double, double> weights;  // By time.
      for (const nlohmann::json& sample : recording["samples"]) weights[sample[1]] = sample[2];
      const auto seen = [&](double start, double length) {
        double sum = 0;
        for (auto at = weights.lower_bound(start); at != weights.upper_bound(start + length); ++at)
          sum += at->second;
        return sum;
      };
      const double blur = std::abs(seen(from, timing.serial) - timing.serial) +
                          std::abs(seen(from + timing.serial, timing.calling) - timing.calling);
      const bool is_fine = std::distance(weights.lower_bound(from + timing.serial),
                                         weights.upper_bound(from + timing.whole())) >= 25;
      if ((is_fine && blur < 0.04 * timing.whole()) || seconds > 10) return {timing, from};
    }
  }

  std::uint32_t line_of(const std::string& mark) const { return marked_line("parallel/" + source_, mark); }

  double wall(const nlohmann::json& report, const std::string& mark) const {
    double wall = 0;
    const std::uint32_t line = line_of(mark);
    for (const auto& site : report["sites"]) {
      if (site["line"] == line && site["file"].get<std::string>().ends_with(source_))
        wall += site["wall"].get<double>();
    }
    return wall;
  }

  void check_speedups(const Words& program, const Timing& timing, const std::string& screen) const {
    int shown = 0;
    for (const std::string mark : {"serial", "calling"}) {
      double low = 0;
      double high = 0;
      if (!RE2::PartialMatch(screen, fmt::format(R"(% +(\d+)-(\d+) +\S+x +{}:{}\b)", source_, line_of(mark)),
                             &low, &high))
        continue;
      ++shown;
      const double saved =
          100 * (1 - Timing(run_ok(program + Words{mark}, setting_)).whole() / timing.whole());
      CAPTURE(mark, low, saved, high);
      CHECK((low <= saved && saved <= high));
    }
    CHECK(shown > 0);
  }

  std::string source_;
  Scratch scratch_;
  Setting setting_{scratch_.path(), {"SOLVER=" + scratch_ / "solver", "OPENBLAS_NUM_THREADS=1", "HANDED="}};
  Words command_;
};

/// tests/targets/parallel/turns.py.
struct Turns {
  explicit Turns(const std::string& kind)
      : child({kSystemPython, parallel_target("turns.py"), kind}, {scratch.path()}) {
    std::istringstream(child.read_line()) >> holder >> waiter;
  }

  nlohmann::json dump() const { return json_from({"dump", "--children", "-p", child.pid_text()}); }

  Scratch scratch;
  Child child;
  int holder = 0;
  int waiter = 0;
};

}  // namespace

TEST_CASE("a compiled line has the time of the work that it hands over", "[handing][paced][alone]") {
  Handing program("handing.cpp");
  for (const char* kind : {"openmp", "blas", "tbb", "fftw", "threads", "async", "system", "popen"})
    program.check(kind);
  for (const char* kind : {"futures", "fork"}) program.check(kind, {"3"});
}

TEST_CASE("a Python line has the time of the work that it hands over", "[handing][paced][alone]") {
  Handing program("handing.py");
  for (const char* kind : {"subprocess", "fork", "threads", "processes", "joblib"}) program.check(kind);
  for (const char* kind : {"process", "spawn", "forkserver"}) program.check(kind, {"3"});
  // Each start() waits for the GIL, and until the join nothing says whom the first threads work for.
  program.check("thread", {"3"}, 1.2);
}

TEST_CASE("an R line has the time of the work that it hands over", "[handing][paced][alone]") {
  SKIP_UNLESS(is_installed("Rscript"), "R is not installed");
  Handing program("handing.R");
  for (const char* kind : {"system2", "mclapply"}) program.check(kind);
  program.check("cluster", {"3"});
}

TEST_CASE("file locks and Python's locks name their holders", "[handing][locks]") {
  const std::string kind = GENERATE("flock", "fcntl", "Lock", "RLock");
  CAPTURE(kind);
  const Turns turns(kind);
  wait_until("the holder to be named", [&] {
    const nlohmann::json samples = turns.dump()["samples"];
    return std::ranges::any_of(samples, [&](const nlohmann::json& sample) {
      return sample["tid"] == turns.waiter && sample["waits_for"] == turns.holder &&
             sample.dump().find("GIL") == std::string::npos;
    });
  });
  CHECK(turns.dump()["deadlocks"].empty());
}

TEST_CASE("two Python threads that have each other's locks are a deadlock", "[handing][locks]") {
  const Turns turns("deadlock");
  wait_until("the deadlock", [&] { return !turns.dump()["deadlocks"].empty(); });
  CHECK(turns.dump()["deadlocks"][0] == nlohmann::json(std::vector{std::min(turns.holder, turns.waiter),
                                                                   std::max(turns.holder, turns.waiter)}));
}

}  // namespace stackshot::test
