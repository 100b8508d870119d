// These need conda-forge's packages, so they are hidden from `./dev test`, and `./dev scripts` runs them.

#include <fmt/format.h>

#include <filesystem>

#include "harness/catch.hpp"
#include "harness/json_output.hpp"
#include "harness/scripts.hpp"
#include "stackshot/support/pattern.hpp"

namespace stackshot::test {

TEST_CASE("a slow callback under Ipopt is the first row", "[.][python-packages]") {
  const Scratch scratch;
  const Target target({python3(), script("solve.py")}, {"", {"OPENBLAS_NUM_THREADS=1", "OMP_NUM_THREADS=1"}});
  run_ok(stackshot(
      {"record", "-q", "-n", "600", "-r", "200", "-o", scratch / "a.shot", "-p", target.pid_text()}));
  const std::string screen = run_ok(stackshot({"report", scratch / "a.shot"}));
  const std::string rows = screen.substr(screen.find("where\n"));
  CHECK(rows.find("solve.py:") == rows.find(fmt::format("solve.py:{}", script_line("solve.py", "slow"))));
  CHECK_THAT(rows, has("numpy.linalg.inv") && has("dgesv"));
  const Sampled sampled = read_samples(scratch / "a.shot");
  const std::string names = shown_names(sampled, sampled.with("numpy.linalg.inv").at(0));
  INFO(names);
  CHECK(Pattern("<module> > cyipopt.*minimize_ipopt > .*Ipopt.* > gradient > .*numpy.linalg.inv")
            .matches(names));
}

TEST_CASE("mpi4py's ranks have their script lines", "[.][python-packages]") {
  const Scratch scratch;
  const std::string mpirun = std::filesystem::path(python3()).replace_filename("mpirun");
  run_ok(stackshot(
      {"record", "-q", "-o", scratch / "a.shot", "--", mpirun, "-n", "2", python3(), script("ranks.py")}));
  const auto report = json_from({"report", scratch / "a.shot"});
  CHECK(site_at(report, "ranks.py", script_line("ranks.py", "work"))["ranks"]["most_rank"] == 0);
  CHECK(site_at(report, "ranks.py", script_line("ranks.py", "wait"))["ranks"]["most_rank"] == 1);
}

TEST_CASE("what sourceCpp compiled keeps its source", "[.][r-packages]") {
  const Scratch scratch;
  run_ok(stackshot({"record", "-q", "-o", scratch / "a.shot", "--", rscript(), script("rcpp.R")}),
         {"", {"PKG_CXXFLAGS=-g"}});
  const std::string screen = run_ok(stackshot({"report", "--focus", "repeat_it", scratch / "a.shot"}));
  CHECK_THAT(screen, has("sum + 1 / k") && has("harmonic"));
}

}  // namespace stackshot::test
