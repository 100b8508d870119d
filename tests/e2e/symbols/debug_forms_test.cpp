// Debug information in each form and place that gdb reads, and what is said of any that cannot be read.

#include <algorithm>

#include "harness/catch.hpp"
#include "harness/chain.hpp"
#include "harness/symbols.hpp"
#include "stackshot/modules/elf_file.hpp"
#include "stackshot/support/reading_door.hpp"

namespace stackshot::test {
namespace {

void build_split(const Scratch& scratch, const std::string& compiler) {
  compile(scratch, compiler + " -O2 -g -c @built/chain.cpp -x c @built/chain_library.c");
  compile(scratch, "g++ chain.o chain_library.o -o chain");
}

/// Its functions are right, none has a line that is another's, and a note gives the cause.
void check_unreadable(const Scratch& scratch, const std::string& cause) {
  const Sampled sampled = run_chain(scratch / "chain");
  const SeenSample& last = sampled.samples.back();
  INFO(last.text());
  CHECK_THAT(notes_of(sampled.recording), has("chain cannot be read") && has(cause));
  CHECK(last.count("shapes::Mesh::refine") == 2);
  for (const SeenFrame& frame : last.frames) {
    if (frame.line == marked_line("built/chain.cpp", "split") && frame.file.ends_with("chain.cpp"))
      CHECK_THAT(frame.function, has("split"));
  }
}

void check_whole(const std::string& program, const Words& options = {}) {
  const Sampled sampled = run_chain(program, options);
  CHECK_THAT(chain_fault(sampled), is_empty());
  CHECK_THAT(notes_of(sampled.recording), !has("cannot be read"));
}

}  // namespace

TEST_CASE("split units are read from object files and beside type units", "[debug-forms]") {
  const std::string compiler =
      GENERATE("clang++ -gsplit-dwarf=single", "clang++ -gsplit-dwarf=single -gdwarf-4",
               "g++ -gsplit-dwarf -fdebug-types-section", "g++ -gsplit-dwarf -gz");
  CAPTURE(compiler);
  const Scratch scratch;
  build_split(scratch, compiler);
  check_whole(scratch / "chain");
}

TEST_CASE("split files are found after a move", "[debug-forms]") {
  const Scratch scratch;
  const bool is_relative = GENERATE(false, true);
  build_split(scratch,
              "g++ -gsplit-dwarf" + (is_relative ? " -ffile-prefix-map=" + scratch.path() + "=." : ""));
  shell(scratch, "mkdir -p 'new place/bin' other; mv chain 'new place/bin'; mv *.dwo 'new place'");
  check_whole(scratch / "new place/bin/chain");
  shell(scratch, "mv new*/*.dwo other");
  check_whole(scratch / "new place/bin/chain", {"--debug-dir", scratch / "other"});
}

TEST_CASE("split units are read from a package", "[debug-forms]") {
  const auto [compiler, packer] = GENERATE(table<std::string, std::string>(
      {{"g++ -gdwarf-4", "dwp"}, {"clang++ -gdwarf-4", "llvm-dwp"}, {"clang++ -gdwarf-5", "llvm-dwp"}}));
  CAPTURE(compiler);
  const Scratch scratch;
  build_split(scratch, compiler + " -gsplit-dwarf");
  shell(scratch, packer + " chain_library.dwo chain.dwo -o chain.dwp; rm *.dwo");
  check_whole(scratch / "chain");
  shell(scratch,
        "mkdir kept; objcopy --only-keep-debug chain kept/chain.debug; strip chain; mv chain.dwp kept");
  check_whole(scratch / "chain", {"--debug-dir", scratch / "kept"});
}

TEST_CASE("sections are read in each compression", "[debug-forms]") {
  const std::string method = GENERATE("zstd", "zlib-gnu");
  const Scratch scratch;
  build_chain(scratch, "g++ -O2 -g");
  const std::size_t before = contents_of(scratch / "chain").size();
  shell(scratch, "objcopy --compress-debug-sections=" + method + " chain");
  REQUIRE(contents_of(scratch / "chain").size() < before);
  check_whole(scratch / "chain");
}

TEST_CASE("a supplementary file is read and its loss is told", "[debug-forms]") {
  const bool is_standard = GENERATE(true, false);
  const Scratch scratch;
  build_chain(scratch, "g++ -O2 -g");
  shell(scratch, std::string("cp chain twin; dwz -m common.debug chain twin") + (is_standard ? " -5" : ""));
  REQUIRE((ElfFile::open(open_named(scratch / "chain", false).file)->section(".debug_sup") != nullptr) ==
          is_standard);
  check_whole(scratch / "chain");
  shell(scratch, "rm common.debug");
  check_unreadable(scratch, "common.debug is missing");
  shell(scratch, "strip -g chain");
  CHECK_THAT(notes_of(run_chain(scratch / "chain").recording), is_empty());
}

TEST_CASE("a split file that is missing or stale or damaged is named", "[debug-forms]") {
  const Scratch scratch;
  build_split(scratch, GENERATE("g++ -gsplit-dwarf", "clang++ -gsplit-dwarf -fsplit-dwarf-inlining"));
  shell(scratch, "cp chain_library.dwo chain.dwo");
  check_unreadable(scratch, "chain.dwo is from another build");
  shell(scratch, "truncate -s 100 chain.dwo");
  check_unreadable(scratch, "chain.dwo is damaged");
  shell(scratch, "rm chain.dwo");
  check_unreadable(scratch, "chain.dwo is missing");
}

TEST_CASE("damaged debug sections are named", "[debug-forms]") {
  struct Damage {
    const char* flags;
    const char* section;
    std::size_t offset;
    const char* cause;
  };
  const Damage fault =
      GENERATE(Damage{"-gz", ".debug_info", 0, "unknown method"},
               Damage{"-gz", ".debug_info", 40, ".debug_info is compressed, and damaged"},
               Damage{"", ".debug_info", 4, "a unit"}, Damage{"", ".debug_line", 4, "line table"});
  const Scratch scratch;
  build_chain(scratch, std::string("g++ -O2 -g ") + fault.flags);
  damage(scratch, fault.section, fault.offset, "\x7e\x7e");
  check_unreadable(scratch, fault.cause);
}

TEST_CASE("a debug file that is stale or cut short is named", "[debug-forms]") {
  const Scratch scratch;
  build_chain(scratch, "g++ -O2 -g");
  shell(scratch, "objcopy --only-keep-debug chain symbols; objcopy -g --add-gnu-debuglink=symbols chain");
  shell(scratch, "truncate -s 3000 symbols");
  check_unreadable(scratch, "symbols is");
  shell(scratch, "cp /bin/sh symbols");
  check_unreadable(scratch, "symbols is from another build");
}

TEST_CASE("functions keep their scopes where only lines were asked for", "[debug-forms]") {
  const Scratch scratch;
  build_chain(scratch, GENERATE("clang++ -O2 -gline-tables-only", "g++ -O2 -g1"));
  const SeenSample last = run_chain(scratch / "chain").samples.back();
  INFO(last.text());
  CHECK(last.count("shapes::Mesh::refine") == 2);
  CHECK(last.lines_in("chain.cpp") ==
        marked_lines("built/chain.cpp", {"split", "refine", "recursive", "run", "main"}));
}

TEST_CASE("source lines end as the compiler ends them", "[debug-forms]") {
  const Scratch scratch;
  std::string text = contents_of(source_path("tests/targets/built/chain_library.c"));
  // All of them, or only the first few.
  const std::ptrdiff_t reach = GENERATE(false, true) ? std::ssize(text) : 100;
  std::replace(text.begin(), text.begin() + reach, '\n', '\r');
  compile(scratch, "g++ -O2 -g -o chain @built/chain.cpp -x c " + scratch.write("old_mac.c", text));
  const Sampled sampled = run_chain(scratch / "chain");
  const SeenFrame& spin = sampled.samples.back().frames[0];
  const auto file = std::ranges::find(sampled.recording.files, spin.file, &SourceFile::path);
  REQUIRE(file != sampled.recording.files.end());
  CHECK_THAT(file->lines.at(spin.line), has("@spin"));
}

TEST_CASE("the verbose log tells which debug file is used", "[debug-forms]") {
  const Scratch scratch;
  build_chain(scratch, "g++ -O2 -g");
  shell(scratch, "objcopy --only-keep-debug chain chain.debug; strip chain");
  const Target target({scratch / "chain"});
  CHECK_THAT(run(stackshot({"dump", "--verbose", "-p", target.pid_text()})).err,
             has("using the debug file " + scratch / "chain.debug"));
}

}  // namespace stackshot::test
