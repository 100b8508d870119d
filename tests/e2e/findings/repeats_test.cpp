#include "stackshot/analysis/diagnosis/repeats.hpp"

#include <algorithm>

#include "findings.hpp"
#include "harness/catch.hpp"
#include "stackshot/analysis/profile/ranking.hpp"

namespace stackshot::test {
namespace {

/// The commonest site of a function.
Id site_in(const Profile& profile, const std::string& function) {
  for (const Row& row : rank_sites(profile)) {
    if (profile.name_of(profile.sites[row.site]) == function) return row.site;
  }
  throw std::runtime_error("no sample is in " + function);
}

bool is_repeated(const Repeats& repeats, Id site) {
  return std::ranges::count(repeats.calls, site, &RepeatedCall::site) > 0;
}

}  // namespace

TEST_CASE("a call in a loop is proven to repeat, and one long call is not", "[findings][paced]") {
  const std::string build =
      GENERATE("gcc -O2", "gcc -O2 -g", "gcc -O0 -g", "gcc -O0", "clang -O2 -g", "clang -O0 -g");
  CAPTURE(build);
  const bool has_lines = build.ends_with("-g"), is_optimized = build.find("-O2") != std::string::npos;
  const Scratch folder;
  compile(folder, build + " @causes/repeats.c -o repeats -lm");
  const Recording recording = record_whole(folder, {"./repeats"});

  Words many = {"many_counted", "many_inlined"};
#ifdef __x86_64__
  many.emplace_back("many_by_time");
  if (has_lines || is_optimized) many.emplace_back("many_beside_array");
#else
  if (!is_optimized) many.clear();
#endif
  for (const std::string& function : many) {
    CAPTURE(function);
    const Profile profile = profile_within(recording, function);
    const Repeats repeats = repeats_of(profile, profile.matched,
                                       site_in(profile, function == "many_beside_array" ? "fill" : "leaf"));
    REQUIRE(repeats.repeated_at);
    CHECK(repeats.repeated_at == site_in(profile, function));
    if (has_lines)
      CHECK(profile.sites[*repeats.repeated_at].line == marked_line("causes/repeats.c", function));
    CHECK_FALSE(repeats.is_one_call);
  }

  for (const std::string function : {"one_plain", "one_with_shared_counter", "one_in_assembly"}) {
    CAPTURE(function);
    const Profile profile = profile_within(recording, function);
    const Id site = site_in(profile, function);
    const Repeats repeats = repeats_of(profile, profile.matched, site);
    CHECK_FALSE(is_repeated(repeats, site));
    CHECK(repeats.calls.empty());
    // The others are in loops that happen to run once.
    CHECK(repeats.is_one_call == (function == "one_plain"));
  }
}

TEST_CASE("the finding names the loop of a Fortran program", "[findings][paced]") {
  const Scratch folder;
  run_ok({"gfortran", GENERATE("-O2", "-O0"), "-g", source_path("docs/cases/heat.f90"), "-o", "heat"},
         {folder.path()});
  const Child heat({folder / "heat"});
  run_ok(
      stackshot({"record", "-q", "-n", "100", "-r", "200", "-o", folder / "a.shot", "-p", heat.pid_text()}));
  const Recording recording = read_samples(folder / "a.shot").recording;
  const Profile profile = profile_within(recording, "conductivity");
  const Repeats repeats = repeats_of(profile, profile.matched, site_in(profile, "plate::conductivity"));
  REQUIRE(repeats.repeated_at);
  CHECK(profile.source_of(profile.sites[*repeats.repeated_at]) == "call conductivity(depth, k)");
}

}  // namespace stackshot::test
