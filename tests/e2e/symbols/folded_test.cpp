#include "harness/catch.hpp"
#include "harness/symbols.hpp"

namespace stackshot::test {
namespace {

Sampled run_folded(const Scratch& scratch, const std::string& choice) {
  const Target target({scratch / "folded", choice});
  for (;;) {
    Sampled sampled = sample(target.pid(), {"-n", "1"});
    const SeenFrame& innermost = sampled.samples.back().frames.at(0);
    if (innermost.module == "folded" && innermost.function != "main") return sampled;
  }
}

void build_folded(const Scratch& scratch, const std::string& command) {
  compile(scratch, command + " -O2 -ffunction-sections @built/folded.c -o folded");
  // The test means nothing unless the two have one address.
  shell(scratch, "test $(nm folded | grep -E ' (first|second)$' | cut -d' ' -f1 | uniq | wc -l) = 1");
}

}  // namespace

TEST_CASE("folded code is named after the function that was called", "[folded]") {
  const std::string build = GENERATE("clang -fuse-ld=lld -Wl,--icf=safe", "clang -fuse-ld=gold -Wl,--icf=all",
                                     "gcc -fno-ipa-icf -fuse-ld=lld -Wl,--icf=all -gdwarf-4",
                                     "gcc -fno-ipa-icf -fuse-ld=mold -Wl,--icf=all", "gcc -DLINKAGE=static");
  CAPTURE(build);
  const Scratch scratch;
  build_folded(scratch, build + " -g");
  for (const std::string name : {"first", "second"}) {
    const Sampled sampled = run_folded(scratch, name);
    const SeenFrame& frame = sampled.samples.back().frames[0];
    CHECK(frame.function == name);
    // gcc keeps no lines for the function that it drops.
    if (frame.line != marked_line("built/folded.c", name + "-start") || !build.ends_with("static"))
      CHECK(frame.line == marked_line("built/folded.c", name));
    CHECK_THAT(notes_of(sampled.recording), !has("folded into"));
  }

  const Sampled alias = run_folded(scratch, "other_name");
  CHECK(alias.samples.back().frames[0].line == marked_line("built/folded.c", "original"));
  CHECK_THAT(notes_of(alias.recording), !has("folded into"));
}

TEST_CASE("folded code whose caller does not tell gets a note", "[folded]") {
  const Scratch scratch;
  const bool has_lines = GENERATE(true, false);
  build_folded(scratch, std::string("clang -fuse-ld=lld -Wl,--icf=all -DPOINTER") + (has_lines ? " -g" : ""));
  CHECK_THAT(notes_of(run_folded(scratch, has_lines ? "pointer" : "second").recording),
             has("folded into one") && has("first") && has("second"));
}

}  // namespace stackshot::test
