#include <filesystem>

#include "harness/catch.hpp"
#include "harness/json_output.hpp"
#include "harness/paths.hpp"

namespace stackshot::test {
namespace {

/// Builds the stand-in in the scratch folder, and gives a function that records it.
auto built_model(const Scratch& scratch) {
  scratch.write("target.hpp", contents_of(source_path("tests/targets/target.hpp")));
  for (const std::string name : {"standin.stan", "standin.hpp", "main.cpp"}) {
    scratch.write("my model/" + name, contents_of(source_path("tests/targets/stan/" + name)));
  }
  run_ok({"g++", "-O2", "-g", "main.cpp", "-o", "standin"}, {scratch / "my model"});
  return [&scratch] {
    Child model({scratch / "my model/standin"});
    model.expect_line("ready");
    run_ok(stackshot(
        {"record", "-q", "-p", model.pid_text(), "-n", "200", "-d", "1.5", "-o", scratch / "m.shot"}));
    return scratch / "m.shot";
  };
}

}  // namespace

TEST_CASE("Stan frames are lines of the model and each line is one site", "[stan]") {
  const Scratch scratch;
  const std::string recording = built_model(scratch)();
  std::filesystem::remove_all(scratch / "my model");

  const auto report = json_from({"report", recording});
  const auto site = [&](const std::string& mark) {
    return site_at(report, "my model/standin.stan", marked_line("stan/standin.stan", mark));
  };
  CHECK(site("model")["share"].get<double>() == Approx(0.6).margin(0.2));
  CHECK(site("model")["function"] == "model");
  CHECK(site("transformed")["share"].get<double>() == Approx(0.4).margin(0.2));
  CHECK(site("transformed")["function"] == "transformed parameters");
  CHECK(site("function")["function"] == "slow");
  CHECK(site("function")["hits"] <= site("model")["hits"]);

  const std::string screen = run_ok(stackshot({"report", recording}));
  CHECK_THAT(screen, has("real nu = mu * 2;"));
  CHECK_THAT(screen, !has("standin.hpp"));
}

TEST_CASE("a missing Stan header is reported with its remedy", "[stan]") {
  const Scratch scratch;
  const auto record = built_model(scratch);
  std::filesystem::remove(scratch / "my model/standin.hpp");
  const auto notes = json_from({"report", record()})["notes"];
  REQUIRE(notes.size() == 1);
  CHECK_THAT(notes[0].get<std::string>(), has("standin.hpp is missing") && has("make "));
}

}  // namespace stackshot::test
