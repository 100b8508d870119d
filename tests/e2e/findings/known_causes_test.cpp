#include "findings.hpp"
#include "harness/catch.hpp"
#include "harness/scripts.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot::test {
namespace {

struct CauseCase {
  std::string name;
  std::string words;
  bool is_marked = true;
};

void check_causes(const Recording& recording, const std::string& source,
                  const std::vector<CauseCase>& cases) {
  for (const auto& [name, words, is_marked] : cases) {
    CAPTURE(name);
    const Diagnosis shown(profile_within(recording, "shows_" + name));
    CHECK_THAT(shown.text, has(words));
    if (is_marked) {
      CAPTURE(shown.lines);
      CHECK(std::ranges::count(shown.lines, marked_line("causes/" + source, name)) > 0);
    }
    const Profile missed = profile_within(recording, "misses_" + name);
    CHECK(missed.matched.size() >= 10);
    CHECK_THAT(Diagnosis(missed).text, !has(words));
  }
}

/// For a program that takes long to start.
Recording record_once_ready(const Scratch& folder, const Words& command) {
  Target target(command, {folder.path(), {"OPENBLAS_NUM_THREADS=1"}});
  Child recorder(stackshot(
      {"record", "-q", "-r", "400", "-d", "600", "-o", folder / "a.shot", "-p", target.pid_text()}));
  wait_for_wakes(recorder, 10);
  target.send_line();
  REQUIRE(target.finish().status == 0);
  REQUIRE(recorder.finish().status == 0);
  return read_samples(folder / "a.shot").recording;
}

}  // namespace

TEST_CASE("known causes in C++ are named, and their near misses are not", "[findings][paced]") {
  const Scratch folder;
  compile(folder, "g++ -std=c++17 -O1 -g -DNDEBUG -I/usr/include/eigen3 @causes/causes.cpp -o causes");
  check_causes(record_whole(folder, {"./causes"}), "causes.cpp",
               {{"sparse", "setFromTriplets"},
                {"growth", "growing a std::vector"},
                {"reserve", "Reserve once"},
                {"erase", "std::deque"},
                {"flush", "flushing"},
                {"write", "writing a file"},
                {"read", "reading a file"},
                {"cin", "sync_with_stdio"},
                {"regex", "regular expressions"},
                {"exceptions", "exceptions", false},
                {"cast", "dynamic_cast"},
                {"seed", "seeding"},
                {"strlen", "end of a string"},
                {"pow", "whole exponent"},
                {"complex", "complex arithmetic"}});
}

TEST_CASE("PETSc without preallocation is named, and a full row is not", "[findings][paced]") {
  SKIP_UNLESS(run({"pkg-config", "--exists", "PETSc"}).status == 0, "PETSc is not installed");
  const Scratch folder;
  compile(folder, "mpicc -O2 -g @causes/petsc.c -o petsc " +
                      std::string(trim(run_ok({"pkg-config", "--cflags", "--libs", "PETSc"}))));
  check_causes(record_once_ready(folder, {"./petsc"}), "petsc.c", {{"preallocation", "preallocation"}});
}

TEST_CASE("known causes in Fortran are named, and their near misses are not", "[findings][paced]") {
  const Scratch folder;
  // With the second, the copying is libgfortran's.
  compile(folder, std::string("gfortran -g -fno-inline @causes/causes.f90 @causes/timer.c -o causes ") +
                      GENERATE("-O2", "-Os"));
  check_causes(record_whole(folder, {"./causes"}), "causes.f90",
               {{"section", "array section"}, {"temporary", "-fstack-arrays"}, {"formatted", "unformatted"}});
}

TEST_CASE("known causes in Python are named, and their near misses are not", "[findings][paced]") {
  const std::string python = "/usr/bin/python3";
  SKIP_UNLESS(run({python, "-c", "import importlib.util as u; assert u.find_spec('pandas')"}).status == 0,
              "pandas is not installed");
  const Scratch folder;
  check_causes(record_once_ready(folder, {python, source_path("tests/targets/causes/causes.py")}),
               "causes.py",
               {{"iterrows", "row by row"},
                {"apply", "row by row"},
                {"loc", "one element"},
                {"concat", "growing a pandas table"},
                {"append", "growing a numpy array"},
                {"vectorize", "numpy.vectorize"},
                {"deepcopy", "deepcopy"},
                {"strptime", "strptime"},
                {"front", "collections.deque"},
                {"regex", "regular expressions"},
                {"collector", "Python's garbage collector"}});
}

TEST_CASE("known causes in R are named, and their near misses are not", "[findings][paced]") {
  const Scratch folder;
  check_causes(record_whole(folder, {rscript(), source_path("tests/targets/causes/causes.R")},
                            {"OPENBLAS_NUM_THREADS=1"}),
               "causes.R",
               {{"rbind", "growing an R data frame"},
                {"vector", "growing an R vector"},
                {"cell", "piece by piece", false},
                {"collector", "R's garbage collector"}});
}

}  // namespace stackshot::test
