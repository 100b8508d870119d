#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>

#include "harness/catch.hpp"
#include "harness/child.hpp"
#include "harness/paths.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot::test {
namespace {

namespace fs = std::filesystem;

/// tests/consumer, built against an installation that was moved after it was made.
class Consumer {
 public:
  Consumer() {
    // With a component named, the manifest of a real installation from this build is left alone.
    run_ok(
        {"cmake", "--install", build_path(""), "--component", "Unspecified", "--prefix", scratch_ / "first"});
    fs::rename(scratch_ / "first", scratch_ / "moved prefix");
  }

  std::string path(const std::string& name) const { return scratch_ / "the build/" + name; }

  void build(const Words& settings) const {
    run_ok(Words{"cmake", "-S", source_path("tests/consumer"), "-B", path(""),
                 "-DCMAKE_PREFIX_PATH=" + scratch_ / "moved prefix"} +
           settings);
    run_ok({"cmake", "--build", path("")});
  }

  /// What ctest says of each test, by its name.
  std::map<std::string, std::string> verdicts(const std::string& folder = "") const {
    const std::string output = run({"ctest"}, {path(folder)}).out;
    std::map<std::string, std::string> result;
    for (std::string_view line : split_lines(output)) {
      if (line.find(" #") == std::string_view::npos || !line.ends_with(" sec")) continue;
      line = line.substr(line.find(": ") + 2);
      line = trim(line.substr(0, line.rfind(' ', line.size() - 5)));
      result.emplace(line.substr(0, line.find(" ..")), trim(line.substr(line.rfind("..") + 2)));
    }
    return result;
  }

 private:
  Scratch scratch_;
};

}  // namespace

TEST_CASE("one switch profiles a project's tests and changes no verdict", "[ctest]") {
  SKIP_UNLESS(is_installed("dot"), "Graphviz is not installed");
  const Consumer consumer;
  consumer.build({});
  auto before = consumer.verdicts();
  REQUIRE(before.size() == 15);
  CHECK(before["ExactOutput"] == "Passed");
  CHECK(before["ExpectedFailure"] == "Passed");
  CHECK(before["Fails"] == "***Failed");
  CHECK_THAT(before["CrashIsNoExpectedFailure"], has("Exception"));
  CHECK_FALSE(fs::exists(consumer.path("profile")));

  consumer.build({"-DSTACKSHOT_PROFILE_TESTS=ON"});
  auto after = consumer.verdicts();
  // Which PATH holds it is known only once the test starts, too late for "Not Run".
  CHECK_THAT(after["MissingOnPath"], has("***"));
  before.erase("MissingOnPath");
  for (const auto& [name, verdict] : before) {
    INFO(name);
    CHECK(after[name] == verdict);
  }

  for (const std::string name :
       {"Solve", "OldSignature", "ThroughShell", "Nested", "Suite_Case_50_", "Suite_Case_50_~2", "index~1"}) {
    INFO(name);
    const std::string stem = consumer.path("profile/" + name);
    CHECK(fs::exists(stem + ".shot"));
    CHECK_THAT(contents_of(stem + ".txt"), has("job.c:"));
    CHECK_THAT(contents_of(stem + ".html"), has("<!doctype html>"));
    CHECK_THAT(contents_of(stem + ".svg"), has("solve"));
  }

  fs::remove_all(consumer.path("profile"));
  CHECK(consumer.verdicts("more").size() == 2);
  CHECK(fs::exists(consumer.path("profile/Nested.shot")));
}

TEST_CASE("one call chooses the tests to profile and how", "[ctest]") {
  const Consumer consumer;
  consumer.build({"-DCHOOSE_TESTS=ON"});
  CHECK(consumer.verdicts().at("Solve") == "Passed");
  CHECK_FALSE(fs::exists(consumer.path("chosen 100%/Nested.shot")));
  CHECK_FALSE(fs::exists(consumer.path("chosen 100%/OldSignature.shot")));
  const std::string report = run_ok(stackshot({"report", "--json", consumer.path("chosen 100%/Solve.shot")}));
  CHECK(nlohmann::json::parse(report).at("instants") == 7);
}

TEST_CASE("a test fails where it is too much slower than its earlier recording", "[ctest][paced]") {
  const Consumer consumer;
  consumer.build({"-DGUARD_SPEED=ON"});
  const auto nap = [&](const std::string& milliseconds) {
    return run({"ctest", "-R", "Nap", "--output-on-failure"},
               {consumer.path(""), {"JOB_MILLISECONDS=" + milliseconds}});
  };
  const Outcome first = nap("600");
  CHECK(first.status == 0);
  CHECK_THAT(first.out + first.err, has("no test's speed is compared"));
  fs::rename(consumer.path("profile"), consumer.path("earlier runs"));
  CHECK(nap("100").status == 0);
  CHECK_THAT(contents_of(consumer.path("profile/Nap.diff")), has("Faster"));
  const Outcome slower = nap("2500");
  CHECK(slower.status != 0);
  CHECK_THAT(slower.out, has("the limit is 100%") && has("job.c:"));
}

}  // namespace stackshot::test
