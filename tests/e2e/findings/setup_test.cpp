#include <sched.h>

#include "findings.hpp"
#include "harness/catch.hpp"
#include "harness/json_output.hpp"
#include "harness/scripts.hpp"
#include "stackshot/knowledge/binding.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot::test {
namespace {

std::vector<std::uint32_t> own_processors() {
  cpu_set_t allowed{};
  ::sched_getaffinity(0, sizeof allowed, &allowed);
  std::vector<std::uint32_t> numbers;
  for (std::uint32_t number = 0; number < CPU_SETSIZE; ++number) {
    if (CPU_ISSET(number, &allowed)) numbers.push_back(number);
  }
  return numbers;
}

std::string library_folder(const std::string& name) {
  return "/usr/lib/" + std::string(trim(run_ok({"gcc", "-print-multiarch"}))) + "/" + name;
}

}  // namespace

TEST_CASE("a slow build is named from its options or from its code", "[findings][paced]") {
  const auto [build, words] = GENERATE(table<std::string, std::string>({
      {"gcc -g", "without optimization. Rebuild stencil with -O2"},
#ifdef __x86_64__
      {"gcc", "without optimization"},
      {"clang -g", "without optimization"},
#endif
      {"gcc -O2 -g -fsanitize=address", "with -fsanitize=address. "},
      {"gcc -O2 -fsanitize=undefined", "with -fsanitize=undefined. "},
      {"gcc -O2 --coverage", "with --coverage. "},
      {"gcc -O0 -g --coverage", "with --coverage and no optimization"},
      {"gcc -O0 -O2 -g", ""},
      {"gcc -Os -fno-omit-frame-pointer", ""},
      {"clang -O1 -g -fno-omit-frame-pointer", ""},
      {"gcc -O2 -g -flto", ""},
  }));
  CAPTURE(build);
  const Scratch folder;
  compile(folder, build + " @causes/stencil.c -o stencil");
  const Diagnosis found(record_whole(folder, {"./stencil"}, {"ASAN_OPTIONS=detect_leaks=0"}));
  CHECK(found.kinds == (words.empty() ? "" : "unoptimized"));
  CHECK_THAT(found.text, has(words));
}

TEST_CASE("Fortran's run-time checks are named", "[findings][paced]") {
  const Scratch folder;
  compile(folder,
          std::string("gfortran -O2 -fcheck=bounds @causes/checked.f90 -o checked") + GENERATE("", " -g"));
  CHECK_THAT(Diagnosis(record_whole(folder, {"./checked"})).text, has("with -fcheck=bounds. "));
}

TEST_CASE("the reference BLAS and a generic kernel are named", "[findings][paced]") {
  const Scratch folder;
  compile(folder, "gcc -O2 -g @causes/product.c -o product -lblas");
  const auto with = [&](const std::string& library, const Words& more = {}) {
    return record_whole(folder, {"./product"},
                        Words{"LD_LIBRARY_PATH=" + library_folder(library), "OPENBLAS_NUM_THREADS=1"} + more);
  };
  const Diagnosis reference(with("blas"));
  CHECK(reference.kinds == "slow-library");
  CHECK_THAT(reference.text, has("the reference BLAS (dgemm"));
  CHECK(reference.lines == marked_lines("causes/product.c", {"product"}));
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2")) return;
  CHECK_THAT(Diagnosis(with("openblas-pthread", {"OPENBLAS_CORETYPE=Haswell"})).text, is_empty());
  Recording generic = with("openblas-pthread", {"OPENBLAS_CORETYPE=Prescott"});
  CHECK_THAT(Diagnosis(generic).text, has("generic code") && has("OPENBLAS_CORETYPE="));
  generic.windows[0].vector_unit.clear();
  CHECK_THAT(Diagnosis(generic).text, is_empty());
#endif
}

TEST_CASE("threads on too few processors are named, with who bound them", "[findings][paced]") {
  const std::vector<std::uint32_t> processors = own_processors();
  SKIP_UNLESS(processors.size() >= 2, "needs two processors");
  const std::string first = std::to_string(processors[0]);
  const Scratch folder;
  compile(folder, "gcc -O2 -g -fopenmp @causes/threads.c -o threads");
  const auto [command, binder] = GENERATE_COPY(table<Words, std::string>({
      {{"taskset", "-c", first}, "by taskset"},
      {{"env", "GOMP_CPU_AFFINITY=" + first}, "by GOMP_CPU_AFFINITY"},
      {{"mpirun", "--allow-run-as-root", "-n", "1", "--bind-to", "hwthread"},
       "by mpirun. Give mpirun --bind-to none"},
  }));
  CAPTURE(command);
  Recording recording = record_whole(folder, command + Words{"./threads", "even"}, {"OMP_NUM_THREADS=3"});
  // Whether the others were idle is up to the rest of the machine.
  recording.windows[0].idle_processors = processor_list(processors);
  const Diagnosis bound(recording);
  CHECK(bound.kinds == "bound");
  CHECK_THAT(bound.text, has("3 threads take turns on 1 processor while") && has(binder));
  recording.windows[0].idle_processors.clear();
  CHECK(Diagnosis(recording).kinds == "oversubscribed");
}

TEST_CASE("ten tuned programs have no finding but their cost", "[findings][paced]") {
  const Scratch folder;
  compile(folder, "gcc -O2 -g -fopenmp @causes/threads.c -o threads");
  run_ok({"sh", "-c", "seq 400000 | shuf > numbers"}, {folder.path()});
  Words environment = {"OPENBLAS_NUM_THREADS=1", "OMP_NUM_THREADS=" + std::to_string(std::min<std::size_t>(
                                                                          2, own_processors().size()))};
#ifdef __x86_64__
  // On a processor that is newer than it, OpenBLAS runs its generic code, and is rightly blamed.
  if (__builtin_cpu_supports("avx2")) environment.emplace_back("OPENBLAS_CORETYPE=Haswell");
#endif
  const std::vector<Words> programs = {
      {"xz", "-1", "-k", "numbers"},
      {"gzip", "-9", "-k", "numbers"},
      {"sort", "--parallel=1", "-n", "numbers", "-o", "sorted"},
      {"perl", "-ne", "$seen{$_ % 1000} += /7.*3/ for ($_) x 3", "numbers"},
      {"awk", "{ for (i = 0; i < 8; ++i) sum += sqrt($1 + i) }", "numbers"},
      {"g++", "-fsyntax-only", "-x", "c++", "-include", "random", "/dev/null"},
      {"/usr/bin/python3", "-c",
       "import hashlib, json\nfor n in range(60): hashlib.sha256(json.dumps(list(range(50000))).encode())"},
      {"/usr/bin/python3", "-c", "import numpy\na = numpy.ones((700, 700))\nfor n in range(40): a @ a"},
      {rscript(), "-e", "x <- runif(1e6); for (n in 1:3) y <- sort(x)"},
      {"./threads", "even"},
  };
  for (const Words& program : programs) {
    CAPTURE(program);
    CHECK(record_whole(folder, program, environment).samples.size() >= 15);
    const nlohmann::json report = json_from({"report", folder / "a.shot"});
    for (const nlohmann::json& finding : report.at("findings")) {
      CAPTURE(finding.at("text"));
      CHECK(finding.at("kind") == "cost");
    }
  }
}

}  // namespace stackshot::test
