#include <filesystem>

#include "harness/catch.hpp"
#include "harness/symbols.hpp"
#include "stackshot/recording/file.hpp"

namespace stackshot::test {
namespace {

/// Leaves a stripped `chain`, its debug file in `kept`, and a recording with no names in a.shot.
void record_stripped(const Scratch& scratch, const std::string& flags = "") {
  build_chain(scratch, "g++ -O2 -g " + flags);
  shell(scratch, "mkdir kept; objcopy --only-keep-debug chain kept/chain.debug; strip chain");
  const Sampled sampled = run_chain(scratch / "chain");
  REQUIRE(sampled.samples.back().frames[0].function.empty());
  save(sampled.recording, scratch / "a.shot");
}

std::string symbolize(const Scratch& scratch, const Words& options) {
  const Outcome outcome = run(stackshot(Words{"symbolize"} + options), {scratch.path()});
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  return outcome.err;
}

/// All but the code.
std::string without_code(Recording recording) {
  recording.modules.clear();
  recording.files.clear();
  recording.functions.clear();
  recording.frames.clear();
  recording.stacks.clear();
  for (Sample& sample : recording.samples) sample.stack = 0;
  return serialize(recording);
}

std::string stacks_of(const std::string& path) {
  std::string text;
  for (const SeenSample& one : read_samples(path).samples) text += one.text();
  return text;
}

}  // namespace

TEST_CASE("symbolize names a stripped program from its debug file", "[symbolize]") {
  const Scratch scratch;
  record_stripped(scratch);
  const std::string change =
      GENERATE("true", "rm chain", "cp /bin/sh chain", "rm chain; mv kept/chain.debug 'kept/any name'");
  CAPTURE(change);
  shell(scratch, change);
  const std::string before = contents_of(scratch / "a.shot");
  CHECK_THAT(symbolize(scratch, {"a.shot", "--debug-dir", "kept", "-o", "b.shot"}),
             has("names or lines in chain"));
  CHECK(contents_of(scratch / "a.shot") == before);
  const Sampled named = read_samples(scratch / "b.shot");
  CHECK_THAT(chain_fault(named), is_empty());
  CHECK(without_code(named.recording) == without_code(load(scratch / "a.shot")));
  CHECK_THAT(run_ok(stackshot({"samples", "b.shot"}), {scratch.path()}), has("library_entry(ready)"));
}

TEST_CASE("symbolize names a file that was rebuilt or is missing and takes nothing from it", "[symbolize]") {
  const Scratch scratch;
  record_stripped(scratch);
  const std::string before = contents_of(scratch / "a.shot");
  build_chain(scratch, "g++ -O0 -g");
  CHECK_THAT(symbolize(scratch, {"a.shot"}), has("chain was rebuilt") && has("added nothing"));
  shell(scratch, "mv chain kept/chain.debug");
  CHECK_THAT(symbolize(scratch, {"a.shot", "--debug-dir", "kept"}),
             has("chain is missing") && has("another build"));
  CHECK(contents_of(scratch / "a.shot") == before);
}

TEST_CASE("symbolize trusts no file for a program with no build ID", "[symbolize]") {
  const Scratch scratch;
  record_stripped(scratch, "-Wl,--build-id=none");
  build_chain(scratch, "g++ -O0 -g -Wl,--build-id=none");
  CHECK_THAT(symbolize(scratch, {"a.shot"}), has("chain has no build ID") && has("added nothing"));
}

TEST_CASE("symbolize adds what split files hold and drops the note on them", "[symbolize]") {
  const Scratch scratch;
  compile(scratch, "g++ -O2 -g -gsplit-dwarf -c @built/chain.cpp -x c @built/chain_library.c");
  shell(scratch, "g++ *.o -o chain; mkdir kept; mv chain.dwo kept");
  Recording recording = run_chain(scratch / "chain", {"--args"}).recording;
  REQUIRE_THAT(notes_of(recording), has("chain.dwo"));

  // A script's frame and an argument, both outside the frames that will grow.
  Stack stack = recording.stacks[recording.samples.back().stack];
  recording.functions.push_back({.name = "script", .language = Language::python});
  recording.frames.push_back({.function = static_cast<Id>(recording.functions.size() - 1)});
  recording.frames[stack.frames.back()].role = FrameRole::interpreter;
  stack.frames.push_back(static_cast<Id>(recording.frames.size() - 1));
  recording.stacks.push_back(stack);
  recording.arguments.push_back({{static_cast<Id>(stack.frames.size() - 1), "n", "7"}});
  recording.samples.back().stack = static_cast<Id>(recording.stacks.size() - 1);
  recording.samples.back().arguments = recording.arguments.size() - 1;
  save(recording, scratch / "a.shot");

  symbolize(scratch, {"a.shot", "--debug-dir", "kept"});
  const Sampled named = read_samples(scratch / "a.shot");
  const SeenSample& last = named.samples.back();
  CHECK(last.lines_in("chain.cpp") ==
        marked_lines("built/chain.cpp", {"split", "refine", "recursive", "run", "main"}));
  CHECK_THAT(notes_of(named.recording), is_empty());
  CHECK(last.frames.at(named.recording.arguments.at(*last.sample.arguments).at(0).level).function ==
        "script");
  const std::vector<Id>& frames = named.recording.stacks[last.sample.stack].frames;
  CHECK(named.recording.frames[frames[frames.size() - 2]].role == FrameRole::interpreter);
}

TEST_CASE("symbolize adds source and keeps the lines of a program that is gone", "[symbolize]") {
  const Scratch scratch;
  build_chain(scratch, "g++ -O2 -g -fdebug-prefix-map=" + source_path("tests") + "=/gone");
  save(run_chain(scratch / "chain").recording, scratch / "a.shot");
  shell(scratch, "rm chain");
  CHECK_THAT(symbolize(scratch, {"a.shot", "--source-map", "/gone=" + source_path("tests")}),
             has("the source of"));
  CHECK_THAT(chain_fault(read_samples(scratch / "a.shot")), is_empty());
  CHECK_THAT(run_ok(stackshot({"samples", "a.shot"}), {scratch.path()}), has("library_entry(ready)"));
}

TEST_CASE("symbolize keeps all of a recording in the first format", "[symbolize]") {
  const Scratch scratch;
  const std::string old = source_path("tests/data/version-1.shot");
  symbolize(scratch, {old, "--no-source", "-o", "new.shot"});
  CHECK(without_code(load(scratch / "new.shot")) == without_code(load(old)));
  const auto own_lines = [](const std::string& path) {
    std::vector<std::string> lines;
    for (const SourceFile& file : load(path).files) {
      for (const auto& [number, text] : file.lines) lines.push_back(file.path + text);
    }
    std::ranges::sort(lines);
    return lines;
  };
  CHECK(own_lines(scratch / "new.shot") == own_lines(old));
  CHECK(stacks_of(scratch / "new.shot") == stacks_of(old));
}

}  // namespace stackshot::test
