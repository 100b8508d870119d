#include <csignal>
#include <filesystem>

#include "harness/catch.hpp"
#include "harness/json_output.hpp"
#include "harness/sampled.hpp"
#include "harness/synthetic.hpp"
#include "stackshot/recording/file.hpp"
#include "stackshot/views/text/memory.hpp"

namespace stackshot::test {
namespace {

std::string saved_run(const std::string& path, int tenths,
                      const std::function<void(Recording&)>& alter = {}) {
  Recording recording = Synthetic().running(tenths, "main@m.cpp:1").running(20, "main@m.cpp:2").build();
  recording.windows[0].whole_run = true;
  if (alter) alter(recording);
  save(recording, path);
  return path;
}

/// In megabytes, under a marked line of hoarder.cpp.
double hoarded(const Recording& recording, const std::string& mark) {
  const Profile profile = analyze(recording);
  const MemoryGrowth growth = memory_growth(profile);
  for (Id id = 0; id < profile.sites.size(); ++id) {
    const Site& site = profile.sites[id];
    if (site.line == marked_line("hoarder.cpp", mark) && profile.place_of(site).starts_with("hoarder.cpp"))
      return double(growth.by_site[id]) / 1e6;
  }
  throw std::runtime_error("no sample is on " + mark);
}

}  // namespace

TEST_CASE("the guard's status tells slower from faster from unjudged", "[compare]") {
  const Scratch scratch;
  const std::string base = saved_run(scratch / "base.shot", 20);
  const auto guard = [&](const std::string& path, const Words& options = {"--fail-if-slower", "20%"}) {
    return run(stackshot(Words{"diff", base, path} + options));
  };
  const Outcome slower = guard(saved_run(scratch / "slower.shot", 100));
  CHECK(slower.status == 3);
  CHECK_THAT(slower.out, has("3.00x as long") && has("Most of that is m.cpp:1") && has("Failed"));
  CHECK(guard(scratch / "slower.shot", {}).status == 0);
  const Outcome json = guard(scratch / "slower.shot", {"--json", "--fail-if-slower=20%"});
  CHECK(json.status == 3);
  CHECK(nlohmann::json::parse(json.out).at("slower") == true);
  CHECK(site_at(nlohmann::json::parse(json.out), "m.cpp", 1).at("change") == 8);
  CHECK(guard(saved_run(scratch / "faster.shot", 2)).status == 0);

  const Outcome part =
      guard(saved_run(scratch / "part.shot", 100, [](Recording& one) { one.windows[0].whole_run = false; }));
  CHECK(part.status == 1);
  CHECK_THAT(part.err, has("part.shot covers neither a whole run"));
  const Outcome failed = guard(
      saved_run(scratch / "failed.shot", 2, [](Recording& one) { one.processes[0].exit = {.status = 4}; }));
  CHECK(failed.status == 1);
  CHECK_THAT(failed.err, has("exited with status 4"));
  std::filesystem::create_directory(scratch / "mixed");
  saved_run(scratch / "mixed/a.shot", 20);
  saved_run(scratch / "mixed/b.shot", 20, [](Recording& one) { one.processes[0].command = "other"; });
  CHECK_THAT(guard(scratch / "mixed").err, has("different programs"));
  for (const char* limit : {"20", "0.2", "-5%", "nan%", "%"})
    CHECK(guard(base, {std::string("--fail-if-slower=") + limit}).status == 2);
  CHECK(guard(base, {"--fail-if-slower=5%", "--focus", "main"}).status == 2);
}

TEST_CASE("scale refuses what it cannot fit", "[compare]") {
  const Scratch scratch;
  const std::string one = "1=" + saved_run(scratch / "a=b.shot", 20);
  const std::string two = "2=" + saved_run(scratch / "b.shot", 80);
  for (const Words& wrong : {Words{one},
                             {one, one},
                             {one, "0=b.shot"},
                             {one, "b.shot"},
                             {one, "nan=b.shot"},
                             {one, two, "--at", "0"},
                             {one, two, "-o", scratch / "b.shot"}})
    CHECK(run(stackshot(Words{"scale"} + wrong)).status == 2);
  saved_run(scratch / "killed.shot", 20,
            [](Recording& made) { made.processes[0].exit = {.signal = SIGKILL}; });
  CHECK_THAT(run(stackshot({"scale", one, "2=" + scratch / "killed.shot"})).err, has("SIGKILL"));
  CHECK(
      run(stackshot({"scale", one, "2=" + Synthetic().running(9, "f").save(scratch / "part.shot")})).status ==
      1);

  const nlohmann::json site =
      json_from({"scale", two, one, "--at", "10", "-o", scratch / "s.html"}).at("sites").at(0);
  CHECK(site.at("seconds") == nlohmann::json{2.0, 8.0});
  CHECK(site.at("exponent").get<double>() == Approx(2));
  CHECK(site.at("predicted_seconds").get<double>() == Approx(200));
  CHECK_THAT(contents_of(scratch / "s.html"), has("<svg") && has("m.cpp:1"));
}

TEST_CASE("a window has seconds where two signals bracket all of it", "[compare]") {
  const Scratch scratch;
  const Target target({target_path("sleeper")});
  const bool is_cut_short = GENERATE(false, true);
  Child sampler(
      stackshot(Words{"-q", "--signals", "--once", "-o", scratch / "a.shot", "-p", target.pid_text()} +
                (is_cut_short ? Words{"-n", "2", "-r", "100"} : Words{})));
  sampler.expect_error_text("ready");
  sampler.signal(SIGUSR1);
  sampler.expect_error_text("window open");
  if (!is_cut_short) sampler.signal(SIGUSR2);
  sampler.finish();
  CHECK(json_from({"diff", scratch / "a.shot", scratch / "a.shot"}).at("new_seconds").is_null() ==
        is_cut_short);
}

// The bounds are twice the interval's, so that chance does not fail them. The benchmark measures coverage.
TEST_CASE("scale recovers the powers of a real program's lines", "[compare][paced]") {
  const Scratch scratch;
  Words operands = {"scale"};
  for (const std::string n : {"1", "2", "4"}) {
    run_ok(
        stackshot({"-q", "-r", "100", "-o", scratch / n + ".shot", "--", target_path("growing"), n, "0.02"}));
    operands.push_back(n + "=" + scratch / n + ".shot");
  }
  const nlohmann::json scale = json_from(operands);
  for (const auto& [mark, truth] :
       {std::pair("linear", 1.0), {"sorting", 1.13}, {"quadratic", 2.0}, {"cubic", 3.0}}) {
    const nlohmann::json site = site_at(scale, "growing.cpp", marked_line("growing.cpp", mark));
    INFO(site.dump());
    const double width = site.at("exponent_high").get<double>() - site.at("exponent_low").get<double>();
    CHECK(site.at("exponent").get<double>() == Approx(truth).margin(width));
    if (truth < 3) CHECK(width < 2);
  }
}

// The C library's tsearch is a tree, but its lsearch walks the whole table for each new key.
TEST_CASE("scale finds a quadratic in the C library", "[compare][paced]") {
  const Scratch scratch;
  Words operands = {"scale"};
  for (const std::string n : {"8000", "16000", "32000"}) {
    run_ok(stackshot({"-q", "-o", scratch / n + ".shot", "--", target_path("lookups"), n}));
    operands.push_back(n + "=" + scratch / n + ".shot");
  }
  const nlohmann::json site =
      site_at(json_from(operands), "lookups.cpp", marked_line("lookups.cpp", "linear"));
  INFO(site.dump());
  CHECK(site.at("exponent_low") > 1.0);
  CHECK(site.at("exponent").get<double>() == Approx(2).margin(0.6));
}

TEST_CASE("a recording has the peak of memory and the line that took it", "[memory][paced]") {
  const Scratch scratch;
  run_ok(stackshot({"-q", "-r", "100", "-o", scratch / "a.shot", "--", target_path("hoarder")}));
  const nlohmann::json report = json_from({"report", scratch / "a.shot"});
  CHECK(report.at("processes").at(0).at("peak_memory").get<double>() == Approx(205e6).epsilon(0.05));
  const Recording recording = load(scratch / "a.shot");
  CHECK(hoarded(recording, "hoard") == Approx(170).margin(35));
  CHECK(hoarded(recording, "work") < 1);
}

TEST_CASE("a job that is killed with its sampler leaves where its memory grew", "[memory][paced]") {
  const Scratch scratch;
  const std::string path = scratch / "a.shot";
  Target sampler(stackshot({"-q", "-r", "100", "-o", path, "--", target_path("hoarder"), "beside"}));
  sampler.expect_line("full");
  wait_until("the growth to be saved", [&] {
    return exists(path) && read_samples(path).recording.processes.at(0).peak_memory > 160'000'000U;
  });
  ::kill(-sampler.pid(), SIGKILL);
  sampler.finish();
  const Recording recording = load(path);
  const Profile profile = analyze(recording);
  const MemoryGrowth growth = memory_growth(profile);
  // An early save may have names and no lines.
  std::map<std::string_view, std::uint64_t> by_function;
  for (Id id = 0; id < profile.sites.size(); ++id)
    by_function[profile.name_of(profile.sites[id])] += growth.by_site[id];
  CHECK(by_function.at("hoard_beside") > 100'000'000);
  CHECK(by_function.at("main") < 10'000'000);
}

}  // namespace stackshot::test
