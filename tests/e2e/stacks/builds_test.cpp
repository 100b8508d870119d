#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/catch.hpp"
#include "harness/symbols.hpp"
#include "stackshot/modules/elf_file.hpp"
#include "stackshot/support/reading_door.hpp"

namespace stackshot::test {
namespace {

void check_built_chain(const Scratch& scratch) {
  const Target target({scratch / "chain"});
  CHECK_THAT(chain_fault(sample_chain(target.pid())), is_empty());
}

void check_chain(const std::string& compiler) {
  CAPTURE(compiler);
  const Scratch scratch;
  build_chain(scratch, compiler);
  check_built_chain(scratch);
}

}  // namespace

TEST_CASE("every line is right at each level of optimization", "[builds]") {
  const std::string compiler = GENERATE("g++", "clang++");
  const std::string level = GENERATE(" -O0", " -O1", " -O2", " -O3");
  check_chain(compiler + " -g" + level + GENERATE(" -fomit-frame-pointer", " -fno-omit-frame-pointer"));
}

TEST_CASE("every line is right with each linker and layout", "[builds]") {
  const std::string linker = GENERATE("bfd", "gold", "lld", "mold");
  const std::string layout =
      GENERATE("-pie", "-no-pie", "-static", "-static-pie", "-ffunction-sections -Wl,--gc-sections");
  if (linker == "gold" && layout == "-static-pie") return;  // gold cannot make one.
  check_chain("g++ -O2 -g -fuse-ld=" + linker + " " + layout);
}

TEST_CASE("every line is right under LTO", "[builds]") {
  check_chain(GENERATE("g++ -O2 -g -flto", "clang++ -O2 -g -flto -fuse-ld=lld",
                       "clang++ -O2 -g -flto=thin -fuse-ld=lld"));
}

TEST_CASE("every line is right with several code segments", "[builds]") {
  check_chain("g++ -O2 -g -DSECTION=\"far_code\" -Wl,--section-start=far_code=0x4000000");
}

TEST_CASE("every line is right with gcc and clang objects mixed", "[builds]") {
  const Scratch scratch;
  compile(scratch, "clang++ -O2 -g -c @built/chain.cpp");
  compile(scratch, "gcc -O2 -g -c @built/chain_library.c");
  compile(scratch, "g++ chain.o chain_library.o -o chain");
  check_built_chain(scratch);
}

TEST_CASE("every line is right in each form of DWARF", "[builds]") {
  const std::string compiler = GENERATE("g++", "clang++");
  check_chain(
      compiler + " -O2 -g " +
      GENERATE("-gdwarf-4", "-gdwarf-5", "-gz", "-gdwarf-5 -gdwarf64", "-gdwarf-4 -fdebug-types-section"));
}

TEST_CASE("every line is right with split DWARF", "[builds]") {
  const bool clang = GENERATE(false, true);
  const std::string flags = std::string(" -O2 -g -gsplit-dwarf -c ") + GENERATE("-gdwarf-4", "-gdwarf-5");
  CAPTURE(clang, flags);
  const Scratch scratch;
  compile(scratch, (clang ? "clang++" : "g++") + flags + " @built/chain.cpp");
  compile(scratch, (clang ? "clang" : "gcc") + flags + " @built/chain_library.c");
  compile(scratch, "g++ chain.o chain_library.o -o chain");
  REQUIRE(exists(scratch / "chain.dwo"));
  check_built_chain(scratch);
}

TEST_CASE("every line of a Rust program is right", "[builds]") {
  const Scratch scratch;
  compile(scratch, std::string("rustc -g @built/chain.rs -C opt-level=") + GENERATE("0", "3"));
  const Target target({scratch / "chain"});
  for (const SeenSample& one : sample(target.pid()).with("spin")) {
    INFO(one.text());
    CHECK(one.end == StackEnd::complete);
    CHECK(one.has("chain::mesh::split"));
    if (!one.has("_print"))
      CHECK(one.lines_in("chain.rs") == marked_lines("built/chain.rs", {"spin", "split", "refine", "main"}));
  }
  CHECK(sample(target.pid()).share_of("chain::mesh::refine") == 1);
}

TEST_CASE("every line of a Fortran program is right", "[builds]") {
  const Scratch scratch;
  compile(scratch,
          std::string("gfortran -g @built/split.f90 -o split ") + GENERATE("-O0", "-O3", "-O2 -flto"));
  run_ok(stackshot({"-q", "-o", "a.shot", "--", "./split"}), {scratch.path()});
  const Sampled sampled = read_samples(scratch / "a.shot");
  CHECK(sampled.share_of("solver::assemble") > 0.3);
  for (const SeenSample& one : sampled.with("system_clock")) {
    INFO(one.text());
    CHECK(one.end == StackEnd::complete);
    if (!one.has("solver::assemble")) continue;
    auto lines = one.lines_in("split.f90");
    lines.resize(3);
    CHECK(lines == marked_lines("built/split.f90", {"spin", "assemble", "call-assemble"}));
  }
}

TEST_CASE("an OpenMP body in a contained procedure is named and annotated with it", "[builds]") {
  const Scratch scratch;
  compile(scratch, "gfortran -O2 -g -fopenmp @built/contained.f90 -o contained");
  run_ok(stackshot({"-q", "-o", "a.shot", "--", "./contained"}), {scratch.path(), {"OMP_NUM_THREADS=2"}});
  CHECK_FALSE(read_samples(scratch / "a.shot").with("waves::add_up._omp_fn.0").empty());
  const auto lines =
      nlohmann::json::parse(run_ok(stackshot({"annotate", "--json", "add_up", scratch / "a.shot"})))["lines"];
  const auto is_hot_body = [](const auto& line) {
    return line["line"] == marked_line("built/contained.f90", "body") && line["hits"] > 0;
  };
  CHECK(std::any_of(lines.begin(), lines.end(), is_hot_body));
}

TEST_CASE("a damaged unwind header is rebuilt from the entries", "[builds]") {
  const Scratch scratch;
  build_chain(scratch, "g++ -O2 -g");
  damage(scratch, ".eh_frame_hdr", GENERATE(0U, 1U, 2U, 3U, 8U), "\x7e\x7e\x7e\x7e");
  check_built_chain(scratch);
}

TEST_CASE("damaged unwind entries give the true stack or a cut one", "[builds]") {
  const Scratch scratch;
  build_chain(scratch, "g++ -O2 -g");
  const std::size_t size =
      ElfFile::open(open_named(scratch / "chain", false).file)->section(".eh_frame")->size;
  damage(scratch, ".eh_frame", 0, std::string(size, GENERATE('\0', '\x7e', '\xff')));
  const Target target({scratch / "chain"});
  const Sampled sampled = sample_chain(target.pid());
  const SeenSample& last = sampled.samples.back();
  INFO(last.text());
  CHECK(last.end != StackEnd::complete);
  CHECK(last.frames.size() == (last.end == StackEnd::cut ? 1 : 10));
  CHECK(last.count("shapes::Mesh::refine") == (last.end == StackEnd::cut ? 0 : 2));
  CHECK_THAT(last.reason, has(" in chain"));
}

}  // namespace stackshot::test
