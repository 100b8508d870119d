#include "harness/chain.hpp"

#include "stackshot/support/files.hpp"

namespace stackshot::test {

void build_chain(const Scratch& folder, const std::string& compiler) {
  compile(folder, compiler + " -o chain @built/chain.cpp -x c @built/chain_library.c");
}

void build_chain_with_library(const Scratch& folder, const std::string& flags) {
  compile(folder, "gcc -shared -fPIC @built/chain_library.c -o libchain.so " + flags);
  compile(folder, "g++ @built/chain.cpp -o chain -L. -lchain -Wl,-rpath,$ORIGIN " + flags);
}

Sampled sample_chain(pid_t pid, const Words& options, const Setting& setting) {
  for (;;) {
    Sampled sampled = sample(pid, Words{"-n", "2", "-r", "100"} + options, setting);
    const SeenSample& last = sampled.samples.back();
    if (last.syscall.empty() && !last.has("ready") && !last.has("fflush")) return sampled;
  }
}

std::string chain_fault(const Sampled& sampled) {
  struct Level {
    const char* function;
    const char* file;
    const char* mark;
  };
  constexpr const char* kInner = "chain_library.c";
  constexpr const char* kOuter = "chain.cpp";
  const SeenSample& last = sampled.samples.back();
  if (last.end != StackEnd::complete || last.frames.back().function != "_start")
    return "not whole: " + last.text();
  std::size_t at = 0;
  for (const Level& level :
       {Level{"library_spin", kInner, "spin"}, Level{"library_entry", kInner, "entry"},
        Level{"shapes::Mesh::split", kOuter, "split"}, Level{"shapes::Mesh::refine", kOuter, "refine"},
        Level{"shapes::Mesh::refine", kOuter, "recursive"}, Level{"run", kOuter, "run"},
        Level{"main", kOuter, "main"}}) {
    const SeenFrame& frame = last.frames.at(at++);
    if (!frame.function.starts_with(level.function) || base_name(frame.file) != level.file ||
        frame.line != marked_line(std::string("built/") + level.file, level.mark)) {
      return std::string("wrong at ") + level.mark + ": " + last.text();
    }
  }
  return "";
}

}  // namespace stackshot::test
