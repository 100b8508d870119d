#include <fmt/format.h>

#include <filesystem>

#include "harness/catch.hpp"
#include "harness/json_output.hpp"
#include "harness/paths.hpp"

namespace stackshot::test {
namespace {

namespace fs = std::filesystem;

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

/// The stand-in for a model, in a scratch folder.
class Standin {
 public:
  Standin() {
    scratch_.write("target.hpp", contents_of(source_path("tests/targets/target.hpp")));
    for (const auto& file : fs::directory_iterator(source_path("tests/targets/stan")))
      write(file.path().filename(), contents_of(file.path()));
  }

  std::string folder() const { return scratch_ / "my model"; }
  std::string path(const std::string& name) const { return scratch_ / ("my model/" + name); }
  std::string write(const std::string& name, const std::string& text) const {
    return scratch_.write("my model/" + name, text);
  }
  std::string header() const { return contents_of(path("standin.hpp")); }

  void build(const Words& flags) const {
    run_ok(Words{"g++", "-O2", "-pthread", "main.cpp", "chain.cpp", "-o", "standin"} + flags, {folder()});
  }
  void build_as_library(const Words& flags) const {
    run_ok(Words{"g++", "-O2", "-pthread", "-shared", "-fPIC", "chain.cpp", "-o", "model.so"} + flags,
           {folder()});
    run_ok({"g++", "main.cpp", path("model.so"), "-o", "standin"}, {folder()});
  }

  /// A compiler that prints this header, and notes its arguments in the file `ran`.
  std::string compiler(const std::string& name, const std::string& header) const {
    const std::string script = write(name, fmt::format("#!/bin/sh\necho \"$@\" > '{}'\nexec /bin/cat '{}'\n",
                                                       path("ran"), write(name + ".text", header)));
    fs::permissions(script, fs::perms::owner_all);
    return script;
  }

  /// No compiler is within its reach, but for those that the options or the environment name.
  std::string record(int instants, const Words& options = {}, const Words& environment = {}) const {
    Child model({path("standin")});
    while (model.read_line() != "ready") {
    }
    run_ok(stackshot(Words{"record", "-q", "-p", model.pid_text(), "-n", std::to_string(instants), "-d",
                           std::to_string(instants / 150.0), "-o", scratch_ / "m.shot"} +
                     options),
           {.environment =
                Words{"PATH=" + scratch_.path(), "CMDSTAN=", "HOME=" + scratch_.path()} + environment});
    return scratch_ / "m.shot";
  }

 private:
  Scratch scratch_;
};

std::uint32_t line_of(const std::string& mark) { return marked_line("stan/standin.stan", mark); }

std::string notes_of(const std::string& recording) {
  std::string all;
  for (const auto& note : json_from({"report", recording})["notes"]) all += note.get<std::string>() + "\n";
  return all;
}

bool has_model_lines(const std::string& recording) {
  return run_ok(stackshot({"report", "--all", recording})).find("standin.stan:") != std::string::npos;
}

}  // namespace

TEST_CASE("a Stan line has its forward and its reverse pass", "[stan]") {
  const Standin model;
  SECTION("in a program") { model.build({"-g"}); }
  SECTION("with a tape for each thread") { model.build({"-g", "-DSTAN_THREADS"}); }
  SECTION("in a library as RStan builds it") { model.build_as_library({"-g", "-DSTAN_THREADS"}); }
  const std::string recording = model.record(700);
  fs::remove_all(model.folder());

  const auto report = json_from({"report", recording});
  const auto site = [&](const std::string& mark) {
    return site_at(report, "my model/standin.stan", line_of(mark));
  };
  const auto check = [](const nlohmann::json& line, const std::string& function, double whole,
                        double reverse) {
    INFO(line.dump());
    CHECK(line["function"] == function);
    CHECK(line["share"].get<double>() == Approx(whole).margin(0.09));
    CHECK(line["reverse"].get<double>() == Approx(reverse).margin(reverse == 0 ? 0.02 : 0.08));
  };
  check(site("data"), "model", 0.10, 0);
  check(site("wide"), "model", 0.24, 0.20);
  check(site("narrow"), "model", 0.08, 0.04);
  check(site("first"), "model", 0.16, 0.12);
  check(site("second"), "model", 0.04, 0);
  check(site("solve"), "model", 0.15, 0);
  check(site("transformed"), "transformed parameters", 0.06, 0);
  check(site("generated"), "generated quantities", 0.07, 0);
  check(site_at(report, "my model/slope.stanfunctions", marked_line("stan/slope.stanfunctions", "slope")),
        "slope", 0.15, 0.10);

  // No forward snapshot is likely to meet the sum, and the solver's reverse pass is on its line alone.
  const std::string screen = run_ok(stackshot({"report", "--top", "30", recording}));
  CHECK_THAT(screen, has("matrix[9, 9] wide = W * mu;") && has("multiply (reverse)"));
  CHECK_THAT(screen, has(fmt::format("standin.stan:{}", line_of("unseen"))));
  CHECK_THAT(screen, !has("standin.hpp"));
  const std::string solver = run_ok(stackshot({"report", "--focus", "ode_rk45", recording}));
  CHECK_THAT(solver, has("slope.stanfunctions") && !has("by operator"));
}

TEST_CASE("a missing Stan header is made again by a compiler of the user's", "[stan]") {
  const Standin model;
  model.build({"-g"});
  const std::string stanc = model.compiler("cmdstan/bin/stanc", model.header());
  const std::string right = model.header();
  model.compiler("bin/stanc", right);
  model.compiler("stanc", right);
  fs::remove(model.path("standin.hpp"));

  CHECK_THAT(notes_of(model.record(20)), has("standin.hpp is missing") && has("stanc 2.39.0 with --stanc"));
  CHECK_FALSE(fs::exists(model.path("ran")));

  CHECK(has_model_lines(model.record(20, {"--stanc", stanc})));
  CHECK(contents_of(model.path("ran")) ==
        fmt::format("--o=/dev/stdout --allow-undefined --O0 --include-paths={} --name=standin_model {}\n", model.folder(), model.path("standin.stan")));
  CHECK(has_model_lines(model.record(20, {}, {"CMDSTAN=" + model.path("cmdstan")})));
  CHECK(has_model_lines(model.record(20, {}, {"PATH=" + model.path("cmdstan/bin")})));

  const auto refused = [&](const std::string& header) {
    const std::string recording = model.record(20, {"--stanc", model.compiler("other", header)});
    CHECK_FALSE(has_model_lines(recording));
    return notes_of(recording);
  };
  CHECK_THAT(refused(replaced(right, "line 18,", "line 19,")), has("standin.stan has changed"));
  CHECK_THAT(refused("\n" + right), has("standin.stan has changed"));
  CHECK_THAT(refused(replaced(right, "v2.39.0", "v2.38.0")), has("is another version"));
  CHECK_THAT(refused(""), has("failed on"));

  model.write("standin.hpp", "\n" + right);
  CHECK_THAT(notes_of(model.record(20)), has("standin.hpp is not the one that was compiled"));
}

TEST_CASE("a Stan model without lines is shown by its parts", "[stan]") {
  const Standin model;
  model.build({"-DSTAN_THREADS"});
  const std::string screen = run_ok(stackshot({"report", "--top", "30", model.record(300)}));
  CHECK_THAT(screen,
             has("model block") && has("generated quantities") && has("reverse pass") && has("ode_rk45"));
  CHECK_THAT(screen, !has("write_array_impl") && !has("stan::math::multiply"));
  CHECK_THAT(screen,
             has(fmt::format("\nCXXFLAGS=\"$CXXFLAGS -g\" make -C \"${{CMDSTAN:?}}\" STAN_THREADS=true "
                             "'STANCFLAGS=--include-paths={1} --O1' -W '{0}.stan' '{0}'\n",
                             model.path("standin"), model.folder())));
}

}  // namespace stackshot::test
