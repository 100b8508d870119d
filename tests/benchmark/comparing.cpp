#include "comparing.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <map>

#include "harness/json_output.hpp"
#include "measure.hpp"

namespace stackshot::test {
namespace {

/// Its time goes as the square of the keys, and depends on the machine as any real program's does.
void record_lookups(const std::string& path, int keys) {
  run_ok(stackshot({"-q", "-o", path, "--", target_path("lookups"), std::to_string(keys)}));
}

bool covers(const nlohmann::json& site, double truth) {
  return (site.at("exponent_low").is_null() || site["exponent_low"] <= truth) &&
         (site.at("exponent_high").is_null() || site["exponent_high"] >= truth);
}

}  // namespace

void measure_guard() {
  constexpr int kComparisons = 200;
  const std::map<std::string, int> keys = {{"base", 14000}, {"same", 14000}, {"slower", 16565}};
  heading("diff --fail-if-slower 20%, on fresh runs of a program that is bound by the processor");
  for (const int runs : {1, 5}) {
    std::map<std::string, int> failures;
    for (int comparison = 0; comparison < kComparisons; ++comparison) {
      const Scratch scratch;
      for (int count = 0; count < runs; ++count) {
        for (const auto& [side, size] : keys) {
          std::filesystem::create_directories(scratch / side);
          record_lookups(scratch / fmt::format("{}/{}.shot", side, count), size);
        }
      }
      for (const char* side : {"same", "slower"}) {
        const int status =
            run(stackshot({"diff", scratch / "base", scratch / side, "--fail-if-slower=20%"})).status;
        if (status != 0 && status != 3) throw std::runtime_error("diff refused to judge");
        failures[side] += status == 3 ? 1 : 0;
      }
    }
    row(fmt::format("{} a side, unchanged", runs),
        fmt::format("{} of {} fail, target under 1 in 100", failures["same"], kComparisons));
    row(fmt::format("{} a side, 40% more work", runs),
        fmt::format("{} of {} fail, target 99 in 100", failures["slower"], kComparisons));
  }
}

void measure_scale() {
  constexpr int kSweeps = 50;
  heading("scale: the intervals that cover the true exponent, from three runs with the default options");
  const std::map<std::string, double> truths = {
      {"linear", 1}, {"sorting", 1.13}, {"quadratic", 2}, {"cubic", 3}};
  std::map<std::string, int> covered;
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    const Scratch scratch;
    Words planted = {"scale"};
    Words library = {"scale"};
    for (const int n : {1, 2, 4}) {
      const std::string stem = scratch / std::to_string(n);
      run_ok(
          stackshot({"-q", "-o", stem + "p.shot", "--", target_path("growing"), std::to_string(n), "0.01"}));
      record_lookups(stem + "l.shot", 8000 * n);
      planted.push_back(fmt::format("{}={}p.shot", n, stem));
      library.push_back(fmt::format("{}={}l.shot", n, stem));
    }
    const nlohmann::json scale = json_from(planted);
    for (const auto& [mark, truth] : truths)
      covered[mark] += covers(site_at(scale, "growing.cpp", marked_line("growing.cpp", mark)), truth) ? 1 : 0;
    covered["lsearch"] +=
        covers(site_at(json_from(library), "lookups.cpp", marked_line("lookups.cpp", "linear")), 2) ? 1 : 0;
  }
  for (const auto& [name, count] : covered)
    row(name, fmt::format("{} of {}, target 9 in 10", count, kSweeps));
}

}  // namespace stackshot::test
