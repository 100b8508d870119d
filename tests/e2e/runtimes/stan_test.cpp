#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "harness/catch.hpp"
#include "harness/json_output.hpp"
#include "harness/paths.hpp"
#include "stackshot/recording/file.hpp"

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
    std::string script = write(name, fmt::format("#!/bin/sh\necho \"$@\" > '{}'\nexec /bin/cat '{}'\n",
                                                 path("ran"), write(name + ".text", header)));
    fs::permissions(script, fs::perms::owner_all);
    return script;
  }

  /// No compiler is within its reach, but for those that the options or the environment name.
  std::string record(int instants, const Words& options = {}, const Words& environment = {}) const {
    Child model({path("standin")});
    while (model.read_line() != "ready") {
    }
    run_ok(stackshot(Words{"record", "-q", "-p", model.pid_text(), "-n", std::to_string(instants), "-r",
                           "100", "-o", scratch_ / "m.shot"} +
                     options),
           {.environment =
                Words{"PATH=" + scratch_.path(), "CMDSTAN=", "HOME=" + scratch_.path()} + environment});
    return scratch_ / "m.shot";
  }

 private:
  Scratch scratch_;
};

std::uint32_t line_of(const std::string& mark) {
  return marked_line(mark == "slope" ? "stan/slope.stanfunctions" : "stan/standin.stan", mark);
}

/// What became of the reverse samples of one line.
struct Fate {
  int right = 0;
  int wrong = 0;
  int among_candidates = 0;
  int all = 0;
};

std::map<std::string, Fate> fates_in(const Recording& recording) {
  std::map<std::string, Fate> fates;  // By mark.
  for (const Sample& sample : recording.samples) {
    const Stack& stack = recording.stacks[sample.stack];
    std::string mark;
    std::uint32_t line = 0;
    for (const Id id : stack.frames) {
      const Frame& frame = recording.frames[id];
      const std::string& name = recording.functions[frame.function].name;
      if (name.starts_with("made_by_")) mark = replaced(name.substr(0, name.find('(')), "made_by_", "");
      if (frame.role == FrameRole::reverse) line = frame.line;
    }
    if (mark.empty()) continue;
    const std::uint32_t truth = line_of(mark);
    Fate& fate = fates[mark];
    ++fate.all;
    if (line != 0) ++(line == truth ? fate.right : fate.wrong);
    if (std::ranges::any_of(stack.candidates, [&](Id id) { return recording.frames[id].line == truth; }))
      ++fate.among_candidates;
  }
  return fates;
}

std::string notes_of(const std::string& recording) {
  std::string all;
  const auto report = json_from({"report", recording});
  for (const auto& note : report["notes"]) all += note.get<std::string>() + "\n";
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
  const std::string recording = model.record(600);
  fs::remove_all(model.folder());

  std::map<std::string, Fate> fates = fates_in(load(recording));
  for (const std::string mark : {"wide", "narrow", "first", "second", "slope"}) {
    INFO(mark);
    CHECK(2 * fates[mark].right > fates[mark].all);
    CHECK(fates[mark].wrong == 0);
  }
  // The sum has almost no forward pass in which to be seen.
  CHECK(2 * (fates["unseen"].among_candidates + fates["unseen"].right) > fates["unseen"].all);
  CHECK(fates["unseen"].wrong == 0);

  const auto report = json_from({"report", recording});
  const auto site = [&](const std::string& mark) {
    return site_at(report, mark == "slope" ? "my model/slope.stanfunctions" : "my model/standin.stan",
                   line_of(mark));
  };
  CHECK(site("wide")["function"] == "model");
  CHECK(site("wide")["reverse"] > 0);
  CHECK(site("wide")["reverse"] < site("wide")["share"]);
  CHECK(site("transformed")["function"] == "transformed parameters");
  CHECK(site("generated")["function"] == "generated quantities");
  CHECK(site("slope")["function"] == "slope");
  CHECK(site("slope")["hits"] <= site("solve")["hits"]);
  CHECK(site("solve")["reverse"] == 0);
  CHECK(site("data")["reverse"] == 0);

  const std::string screen = run_ok(stackshot({"report", "--mine", "\\.stan", "--top", "30", recording}));
  CHECK_THAT(screen, has("matrix[9, 9] wide = W * mu;") && has("multiply (reverse)"));
  CHECK_THAT(screen, has(fmt::format("standin.stan:{}", line_of("unseen"))));
  const std::string solver =
      run_ok(stackshot({"report", "--mine", "\\.stan", "--focus", "ode_rk45", recording}));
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
        fmt::format("--o=/dev/stdout --allow-undefined --O0 --include-paths={} --name=standin_model {}\n",
                    model.folder(), model.path("standin.stan")));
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
