// Stacks through code that has no unwind table. The tests tagged [.measure] are `./dev stacks`.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "harness/catch.hpp"
#include "harness/sampled.hpp"
#include "harness/truth.hpp"

namespace stackshot::test {
namespace {

void check_against_truth(const std::string& name, const Words& command, long samples,
                         Stops stops = Stops::at_random) {
  const Target target(command);
  const Comparison comparison = compare_with_truth(target.pid(), samples, stops);
  fmt::print("{}: {}", name, comparison.text());
  CHECK(comparison.wrong == 0);
  // A short run gets a margin for chance.
  CHECK(comparison.whole >= comparison.samples * (samples < 10'000 ? 97 : 99) / 100);
  CHECK(comparison.places.size() > 20);
}

Words python_libraries() { return {"/usr/bin/python3", source_path("tests/targets/built/libraries.py")}; }

/// Gives how many were inferred.
long check_nearly_all_whole(const std::string& name, const Sampled& sampled) {
  std::map<StackEnd, long> ends;
  std::map<std::string, long> cut;
  for (const SeenSample& one : sampled.samples) {
    if (one.sample.state != ThreadState::running) continue;
    ++ends[one.end];
    if (one.end == StackEnd::cut) ++cut[one.text()];
  }
  const long whole = ends[StackEnd::complete] + ends[StackEnd::inferred];
  fmt::print("{}: {} complete, {} inferred, {} cut\n", name, ends[StackEnd::complete],
             ends[StackEnd::inferred], ends[StackEnd::cut]);
  for (const auto& [stack, count] : cut) UNSCOPED_INFO(count << " of " << stack);
  CHECK(ends[StackEnd::cut] * 99 <= whole);
  return ends[StackEnd::inferred];
}

long check_blas(const Scratch& scratch, const std::string& kernels, int threads, int instants) {
  Target target({scratch / "blas"},
                {"", {"OPENBLAS_CORETYPE=" + kernels, fmt::format("OPENBLAS_NUM_THREADS={}", threads)}});
  const std::string name = fmt::format("{} (runs as {}), {} threads", kernels, target.read_line(), threads);
  const Sampled sampled = sample(target.pid(), {"-n", std::to_string(instants), "-r", "1000"});
  for (const SeenSample& one : sampled.samples) {
    if (one.end != StackEnd::inferred) continue;
    INFO(one.text());
    CHECK(
        (one.thread.tid == target.pid() ? one.count("exercise_") == 1 && one.has("main") : !one.has("main")));
  }
  return check_nearly_all_whole(name, sampled);
}

bool processor_has(const std::string& flag) {
  return contents_of("/proc/cpuinfo").find(" " + flag + " ") != std::string::npos;
}

}  // namespace

TEST_CASE("walks without tables equal walks with them", "[no-tables]") {
  check_against_truth("C++", {target_path("sorter")}, 500);
  check_against_truth("C++ step by step", {target_path("sorter")}, 2000, Stops::at_every_instruction);
  check_against_truth("CPython", python_libraries(), 500);
}

TEST_CASE("stacks are whole in OpenBLAS's assembly kernels", "[no-tables]") {
  const Scratch scratch;
  compile(scratch, "gcc -O2 -g @built/blas.c -lopenblas -o blas");
  CHECK(check_blas(scratch, processor_has("avx2") ? "Haswell" : "Nehalem", 1, 400) > 40);
}

TEST_CASE("measure walks without tables against the truth", "[.measure][truth]") {
  const Scratch scratch;
  compile(scratch, "clang++ -O3 -static -Wl,--build-id @sorter.cpp -o static");
  compile(scratch, "g++ -O0 @sorter.cpp -o unoptimized");
  check_against_truth("CPython and its libraries", python_libraries(), 50'000);
  check_against_truth("C++, g++ -O2", {target_path("sorter")}, 20'000);
  check_against_truth("C++, g++ -O0", {scratch / "unoptimized"}, 10'000);
  check_against_truth("C++, clang++ -O3 -static", {scratch / "static"}, 10'000);
  check_against_truth("Perl", {"perl", "-e", R"($| = 1; print "ready\n";
      for (;;) { my %seen; $seen{sprintf("%g", rand) =~ s/(\d)\1/x/gr}++ for 1 .. 500; join ",", sort keys %seen; eval { die "x" } })"},
                      10'000);
  check_against_truth("CPython, step by step", python_libraries(), 20'000, Stops::at_every_instruction);
}

TEST_CASE("measure every set of OpenBLAS kernels that this processor runs", "[.measure][blas]") {
  const Scratch scratch;
  compile(scratch, "gcc -O2 -g @built/blas.c -lopenblas -o blas");
  const std::map<std::string, Words> kernels_needing = {
      {"pni", {"Prescott"}},
      {"ssse3", {"Atom", "Core2", "Nano"}},
      {"sse4_2", {"Penryn", "Dunnington", "Nehalem"}},
      {"sse4a", {"Barcelona", "Bobcat"}},
      {"3dnow", {"Opteron", "Opteron_SSE3"}},
      {"avx", {"Sandybridge"}},
      {"fma4", {"Bulldozer", "Piledriver", "Steamroller", "Excavator"}},
      {"avx2", {"Haswell", "Zen"}},
      {"avx512vl", {"SkylakeX"}},
      {"avx512_bf16", {"Cooperlake"}}};
  for (const auto& [flag, sets] : kernels_needing) {
    for (const std::string& kernels : sets) {
      if (!processor_has(flag)) fmt::print("{}: not run, since the processor lacks {}\n", kernels, flag);
      for (int threads = 1; threads <= 2 && processor_has(flag); ++threads)
        check_blas(scratch, kernels, threads, 1000);
    }
  }
}

TEST_CASE("measure x264", "[.measure][x264]") {
  const Scratch scratch;
  const std::string preset = GENERATE("veryfast", "slow");
  std::string film(352 * 288 * 3 / 2 * 800, '\0');
  for (std::size_t at = 0; at < film.size(); ++at)
    film[at] = static_cast<char>(at % 349 / 4 + at * at % 1009 / 64);
  run_ok(stackshot({"-q", "-r", "1000", "-o", scratch / "a.shot", "--", "x264", "--quiet", "--preset", preset,
                    "--threads", "2", "--demuxer", "raw", "--input-res", "352x288", "-o", scratch / "a.264",
                    scratch.write("film.yuv", film)}));
  CHECK(check_nearly_all_whole("x264 --preset " + preset, read_samples(scratch / "a.shot")) > 10);
}

}  // namespace stackshot::test
