#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <map>

#include "harness/catch.hpp"
#include "harness/cores.hpp"
#include "harness/json_output.hpp"
#include "harness/scripts.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot::test {

namespace {

Words with_source(const std::string& name) {
  return {rscript(), "-e", fmt::format("source('{}', keep.source = TRUE)", script(name))};
}

std::uint32_t r_case_line(const std::string& mark) { return script_line("cases.R", mark); }

/// R lists each call with the line that made it, and we each function with the line that it is on.
std::string as_frames(const std::string& calls) {
  const std::vector<std::string_view> words = split(trim(calls), ' ');
  Words frames;
  for (std::size_t at = 0; at + 1 < words.size(); ++at) {
    std::string_view name = words[at + 1].substr(0, words[at + 1].rfind(':'));
    if (name == "eval") break;
    // R shows a library's function with the line that called it, and a generic with none of its own.
    if (name == "base::lapply" || name == "fit") continue;
    const std::string_view line = words[at].substr(words[at].rfind(':') + 1);
    // R does not tell the line that called C code, unless that line is compiled.
    frames.push_back(line == "0" ? fmt::format("{}:{}", name, script_line("own_stack.R", "into_c"))
                                 : fmt::format("{}:{}", name, line));
  }
  return fmt::format("{}", fmt::join(frames, " "));
}

const SeenSample& last_of_main_thread(const Sampled& sampled) {
  return *std::find_if(sampled.samples.rbegin(), sampled.samples.rend(),
                       [](const SeenSample& one) { return one.thread.tid == one.process.pid; });
}

}  // namespace

TEST_CASE("an R stack is the one that the script reports", "[r]") {
  const std::string innermost = GENERATE("spin", "await_line");
  const std::string form = GENERATE("plain", "compiled");
  INFO(innermost << ", " << form);
  const Bridged folder;
  Child target(with_source("own_stack.R") + Words{innermost, form}, folder.setting());
  const std::string told = target.read_line();
  target.expect_line("ready");
  const Sampled sampled = sample_settled(target.pid());
  const SeenSample& last = last_of_main_thread(sampled);
  INFO(told);
  Words frames;
  for (const SeenFrame& frame : last.frames) {
    if (frame.file == script("own_stack.R") && frame.function != "fit" && frame.function != "<top level>")
      frames.push_back(fmt::format("{}:{}", frame.function, frame.line));
  }
  CHECK(fmt::format("{}", fmt::join(frames, " ")) == as_frames(told));
  CHECK_THAT(
      shown_names(sampled, last),
      has("<top level> > start > base::lapply > FUN > tools$run > fit > fit.mine > descend > descend > "
          "descend > call_back_r > innermost > " +
          innermost));
  CHECK_THAT(notes_of(sampled), !has("keep.source"));
}

TEST_CASE("an R script's shares are those of its own clock", "[r][paced]") {
  const Scratch scratch;
  const bool has_references = GENERATE(true, false);
  Target target(has_references ? with_source("shares.R") : Words{rscript(), script("shares.R")},
                {scratch.path()});
  CHECK(largest_error(target, "shares.R", [&] { scratch.write("tell", ""); }) < 0.05);
}

TEST_CASE("R without source references tells the user's functions from the libraries'", "[r]") {
  const Bridged folder;
  std::filesystem::copy(script("cases.R"), folder / "my cases.R");
  const Target target({rscript(), "my cases.R", "guarded"}, folder.setting());
  run_ok(
      stackshot({"record", "-q", "-n", "20", "-r", "100", "-o", folder / "a.shot", "-p", target.pid_text()}));
  const Sampled sampled = read_samples(folder / "a.shot");
  const SeenSample& last = last_of_main_thread(sampled);
  CHECK_THAT(shown_names(sampled, last), has("<top level> > eval > guarded > tryCatch > ") &&
                                             has(" > one_line > stats::optimize > ") &&
                                             has(" > <anonymous> > f > await_line"));
  CHECK_THAT(frames_in(last, "my cases.R"),
             has(fmt::format("one_line:{} guarded:{} guarded:{}", r_case_line("one_line"),
                             r_case_line("block"), r_case_line("try"))));
  CHECK_THAT(run_ok(stackshot({"report", "--idle", folder / "a.shot"})),
             !has("keep.source") && !has("Rf_eval"));
  const auto report = json_from({"report", "--idle", folder / "a.shot"});
  std::map<std::string, bool> is_mine;
  for (const auto& site : report.at("sites")) {
    if (site["function"].is_string()) is_mine[site["function"].get<std::string>()] = site["mine"];
  }
  CHECK(is_mine.at("guarded"));
  CHECK(!is_mine.at("tryCatch"));
  CHECK(!is_mine.at("stats::optimize"));
}

TEST_CASE("a block that R evaluates lazily has its line", "[r]") {
  const Bridged folder;
  const bool sets_option = GENERATE(false, true);
  INFO(sets_option);
  const Target target(sets_option ? Words{rscript(), script("cases.R"), "guarded", "keep"}
                                  : with_source("cases.R") + Words{"guarded"},
                      folder.setting());
  const Sampled sampled = sample_settled(target.pid());
  CHECK_THAT(frames_in(last_of_main_thread(sampled), "cases.R"),
             has(fmt::format("one_line:{} guarded:{} guarded:{}", r_case_line("one_line"),
                             r_case_line("block"), r_case_line("try"))));
}

TEST_CASE("R's arguments have their values", "[r]") {
  const Bridged folder;
  const Target target({rscript(), script("values.R")}, folder.setting());
  const Sampled sampled = sample(target.pid(), {"-n", "1", "--args"});
  const SeenSample& last = last_of_main_thread(sampled);
  REQUIRE(last.sample.arguments);
  Words values;
  for (const Argument& argument : sampled.recording.arguments[*last.sample.arguments]) {
    if (last.frames[argument.level].file == script("values.R"))
      values.push_back(fmt::format("{}={}", argument.name, argument.value.value_or("?")));
  }
  CHECK(fmt::format("{}", fmt::join(values, " ")) ==
        "path=\"rates.csv\" rate=0.25 count=3 flag=TRUE nothing=NULL absent=NA numbers=numeric[10] "
        "range=integer[1000] grid=numeric[2x3] table=data.frame[5x2] items=list[2] later=? step=7");
}

TEST_CASE("the children of mclapply have whole stacks, and none is said to fail", "[r]") {
  const Scratch folder;
  // The children are brief, so a slow sampler needs several runs to meet them.
  for (std::size_t runs = 0, in_children = 0; in_children < 10;) {
    REQUIRE(++runs <= 10);
    run_ok(stackshot({"-q", "-r", "200", "-o", folder / "a.shot", "--", rscript(), script("forks.R")}),
           {folder.path(), {"OPENBLAS_NUM_THREADS=1"}});
    const Sampled sampled = read_samples(folder / "a.shot");
    in_children += sampled.with("spin").size();
    for (const SeenSample& one : sampled.samples)
      CHECK_THAT(one.reason, !has("outside the stack") && !has("damaged"));
    CHECK_THAT(run_ok(stackshot({"report", "--all", folder / "a.shot"})),
               !has("ended by") && !has("exited with"));
  }
}

TEST_CASE("a core has R's frames", "[r]") {
  SKIP_WITHOUT_CORES();
  const Bridged folder;
  // R needs a larger stack than the small one that keeps a core small.
  Target target(with_cores(Words{"prlimit", "--stack=8388608:", "env", "OPENBLAS_NUM_THREADS=1"} +
                           with_source("cases.R") + Words{"guarded"}),
                folder.setting());
  target.signal(SIGABRT);
  target.finish();
  CHECK_THAT(frames_in(last_of_main_thread(dumped({"--core", core_in(folder)})), "cases.R"),
             has(fmt::format("guarded:{} guarded:{}", r_case_line("block"), r_case_line("try"))));
}

TEST_CASE("R source that never was in a file is kept", "[r]") {
  const Bridged folder;
  const Target target(
      {rscript(), "-e", "dyn.load('./libbridge.so')", "-e",
       "eval(parse(text = c('f <- function() {', '.C(\"await_line\")', '}'), keep.source = TRUE))", "-e",
       "f()"},
      folder.setting());
  const Sampled sampled = sample_settled(target.pid());
  const auto& frames = last_of_main_thread(sampled).frames;
  const auto frame = std::ranges::find(frames, "f", &SeenFrame::function);
  REQUIRE(frame != frames.end());
  REQUIRE(frame->line == 2);
  CHECK(std::ranges::find(sampled.recording.files, frame->file, &SourceFile::path)->lines.at(2) ==
        ".C(\"…\")");
}

TEST_CASE("R frames beyond a cut are shown after a gap", "[r]") {
  const Bridged folder;
  const Target target({rscript(), script("cases.R"), "untraceable"}, folder.setting());
  const Sampled sampled = sample_settled(target.pid());
  CHECK(shown_names(sampled, last_of_main_thread(sampled)) ==
        "<top level> > eval > untraceable > [unknown frames] > spin_untraceably > spin");
}

TEST_CASE("an unknown R gets native frames and one note", "[debian-r]") {
  const Bridged folder;
  folder.write("library/base/DESCRIPTION", "Package: base\nVersion: 5.0.0\n");
  std::filesystem::create_directory(folder / "lib");
  std::filesystem::copy("/usr/lib/R/lib/libR.so", folder / "lib");
  const Target target(
      {"/usr/lib/R/bin/exec/R", "--no-echo", "--file=" + script("cases.R"), "--args", "guarded"},
      {folder.path(), {"R_HOME=/usr/lib/R", "LD_LIBRARY_PATH=" + folder / "lib"}});
  const Sampled sampled = sample_settled(target.pid());
  CHECK_THAT(shown_names(sampled, last_of_main_thread(sampled)), has("Rf_eval") && !has("guarded"));
  CHECK_THAT(notes_of(sampled), has("R 5.0.0, so only native frames"));
}

}  // namespace stackshot::test
