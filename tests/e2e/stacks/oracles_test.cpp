// Our unwinder and symbolizer beside others' that share no code of ours.

#include <fmt/format.h>
#include <libunwind-ptrace.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <algorithm>
#include <map>
#include <random>
#include <set>

#include "harness/catch.hpp"
#include "harness/chain.hpp"
#include "harness/stopped_walker.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/reading_door.hpp"
#include "stackshot/support/text.hpp"
#include "stackshot/symbols/module_symbols.hpp"

namespace stackshot::test {
namespace {

std::vector<Address> stock_walk(pid_t pid) {
  const std::unique_ptr<void, void (*)(void*)> context(_UPT_create(pid), _UPT_destroy);
  // Never destroyed: libunwind does not free what the stock accessors keep in it.
  static const unw_addr_space_t space = unw_create_addr_space(&_UPT_accessors, 0);
  unw_flush_cache(space, 0, 0);
  std::vector<Address> addresses;
  unw_cursor_t cursor;
  for (bool more = unw_init_remote(&cursor, space, context.get()) == 0; more; more = unw_step(&cursor) > 0) {
    unw_get_reg(&cursor, UNW_REG_IP, &addresses.emplace_back());
  }
  return addresses;
}

std::vector<Address> process_addresses(const Walk& walk) {
  std::vector<Address> addresses;
  for (const RawFrame& frame : walk.stack.frames) {
    const auto region = std::ranges::find(walk.regions, frame.module,
                                          [](const auto& one) { return one->placed.module.get(); });
    addresses.push_back(frame.address + (*region)->placed.bias + (frame.is_call ? 1 : 0));
  }
  return addresses;
}

/// Calls `visit` with the walk at each instruction of a program that asks to be traced and stops itself.
void for_each_step(const std::string& program, const std::function<void(const Walk&)>& visit) {
  const Child child({program});
  int status = 0;
  REQUIRE((::waitpid(child.pid(), &status, 0) == child.pid() && WIFSTOPPED(status)));
  StoppedWalker walker(child.pid());
  for (siginfo_t next{}; next.si_code != CLD_EXITED;) {
    visit(walker.walk());
    ::ptrace(PTRACE_SINGLESTEP, child.pid(), 0, next.si_status == SIGUSR1 ? SIGUSR1 : 0);
    REQUIRE(::waitid(P_PID, static_cast<id_t>(child.pid()), &next, WEXITED | WSTOPPED | WNOWAIT) == 0);
  }
}

using Texts = std::set<std::string>;

struct Stepped {
  Texts chains;   // The landmarks on each whole stack.
  Texts reasons;  // For the others, without the module.
  int steps = 0;
  int cut = 0;
};

Stepped step_through(const std::string& build, const Texts& landmarks) {
  const Scratch scratch;
  compile(scratch, build + " -g -o stepped");
  std::map<std::shared_ptr<const LoadedModule>, ModuleSymbols> symbols;
  std::map<RawFrame, std::string> names;
  Stepped stepped;
  for_each_step(scratch / "stepped", [&](const Walk& walk) {
    const RawStack& stack = walk.stack;
    ++stepped.steps;
    if (stack.end != StackEnd::complete) {
      ++stepped.cut;
      stepped.reasons.insert(stack.reason.substr(0, stack.reason.rfind(" in ")));
      return;
    }
    std::string chain;
    for (const RawFrame& frame : stack.frames) {
      const auto [name, is_new] = names.try_emplace(frame);
      if (is_new) {
        const auto& module =
            *std::ranges::find(stack.modules, frame.module, [](const auto& one) { return one.get(); });
        name->second = symbols.try_emplace(module, *module, SymbolOptions())
                           .first->second.frames_at(frame.address)
                           .back()
                           .name;
      }
      if (landmarks.contains(name->second)) chain += name->second + " ";
    }
    stepped.chains.insert(chain);
  });
  return stepped;
}

/// Each address's inline chain as lines of "path:line", from llvm-symbolizer.
std::vector<std::string> llvm_chains(const std::string& program, const Words& addresses) {
  std::vector<std::string> chains(1);
  const std::string text =
      run_ok(Words{"llvm-symbolizer", "--functions=none", "--obj=" + program} + addresses,
             {"", {"DEBUGINFOD_URLS="}});
  for (const std::string_view line : split_lines(text)) {
    const std::string place(line.substr(0, line.rfind(':')));
    if (line.empty()) chains.emplace_back();
    if (!line.empty()) chains.back() += place.ends_with(":0") ? "?\n" : place + "\n";
  }
  return chains;
}

}  // namespace

TEST_CASE("our walk equals libunwind's stock walk of a stopped thread", "[oracles]") {
  // The stock walk is cut short by some linkers' layouts.
  const Scratch scratch;
  compile(scratch, "g++ -O2 -fuse-ld=bfd @sorter.cpp -o sorter");
  const Target target({scratch / "sorter"});
  StoppedWalker ours(target.pid());
  REQUIRE(::ptrace(PTRACE_SEIZE, target.pid(), 0, 0) == 0);
  std::set<Address> places;
  while (places.size() < 150) {
    ::ptrace(PTRACE_INTERRUPT, target.pid(), 0, 0);
    ::waitpid(target.pid(), nullptr, __WALL);
    const Walk walk = ours.walk();
    if (walk.stack.end == StackEnd::complete) REQUIRE(process_addresses(walk) == stock_walk(target.pid()));
    if (walk.stack.end == StackEnd::complete) places.insert(walk.stack.frames[0].address);
    ::ptrace(PTRACE_CONT, target.pid(), 0, 0);
    ::usleep(50);  // Lets it move on.
  }
}

TEST_CASE("the stack is whole at every instruction of a stub and the resolver and a handler", "[oracles]") {
  const std::string flags = std::string(GENERATE("-fuse-ld=bfd", "-fuse-ld=gold", "-fuse-ld=lld",
                                                 "-fuse-ld=mold", "-fuse-ld=lld -Wl,-z,force-ibt")) +
                            GENERATE(" -Wl,-z,lazy", " -Wl,-z,now", " -static");
  CAPTURE(flags);
  const Scratch scratch;
  compile(scratch, "gcc -O2 @built/stepped.c -o stepped " + flags);
  std::vector<RawFrame> below_main;
  int in_stubs = 0;
  for_each_step(scratch / "stepped", [&](const Walk& walk) {
    const std::vector<RawFrame>& frames = walk.stack.frames;
    INFO(fmt::format("{}+{:#x}: {}", frames.at(0).module->path, frames[0].address, walk.stack.reason));
    REQUIRE((walk.stack.end == StackEnd::complete && frames.size() > 3));
    const std::vector<RawFrame> outermost(frames.end() - 3,
                                          frames.end());  // _start, and two in the C library.
    if (below_main.empty()) below_main = outermost;
    REQUIRE(outermost == below_main);
    in_stubs += frames[0].module->elf->plt_at(frames[0].address) != nullptr ? 1 : 0;
  });
  if (!flags.ends_with("-static")) CHECK(in_stubs >= 4);
}

TEST_CASE("no instruction of an exception gives a false stack", "[oracles]") {
  const std::string flags = GENERATE("-O0", "-O2", "-O0 -static");
  CAPTURE(flags);
  const Stepped stepped = step_through("g++ @built/thrower.cpp " + flags,
                                       {"_Unwind_RaiseException", "thrower", "cleaner", "catcher", "main"});
  CHECK(stepped.chains == Texts{"_Unwind_RaiseException thrower cleaner catcher main ",
                                "thrower cleaner catcher main ", "cleaner catcher main ", "catcher main ",
                                "main "});
  CHECK(stepped.reasons == Texts{"an exception is just entering its handler"});
  CHECK(stepped.cut < stepped.steps / 10);
}

TEST_CASE("no instruction of a switch to a coroutine gives a false stack", "[oracles]") {
  const std::string flags = GENERATE("-O0", "-O2");
  CAPTURE(flags);
  const Stepped stepped = step_through("gcc @built/switcher.c " + flags, {"coroutine", "resume", "main"});
  CHECK(stepped.chains == Texts{"coroutine ", "resume main ", "main "});
  CHECK(stepped.reasons == Texts{"the thread is just changing stacks"});
  CHECK(stepped.cut < stepped.steps / 4);
}

TEST_CASE("inline chains equal llvm-symbolizer's", "[oracles]") {
  const std::string compiler = GENERATE("g++", "clang++");
  const Scratch scratch;
  compile(scratch, compiler + " -std=c++17 -O2 -g @built/templates.cpp -o templates");
  const LoadedModule module{scratch / "templates",
                            ElfFile::open(open_named(scratch / "templates", false).file)};
  ModuleSymbols symbols(module, {});
  const Section& code = *module.elf->section(".text");

  std::mt19937 random(3);
  Words addresses;
  std::vector<std::string> ours;
  while (addresses.size() < 5000) {
    const Address address = code.address + random() % code.size;
    addresses.push_back(fmt::format("{:#x}", address));
    ours.emplace_back();
    for (const SourceFrame& frame : symbols.frames_at(address)) {
      ours.back() +=
          frame.place.is_known() ? fmt::format("{}:{}\n", frame.place.file, frame.place.line) : "?\n";
    }
  }
  const std::vector<std::string> theirs = llvm_chains(module.path, addresses);
  std::string differences;
  for (std::size_t at = 0; at < ours.size(); ++at) {
    if (ours[at] != theirs.at(at))
      differences += fmt::format("{}, ours:\n{}theirs:\n{}", addresses[at], ours[at], theirs[at]);
  }
  CAPTURE(compiler);
  CHECK_THAT(differences.substr(0, 2000), is_empty());
  CHECK(std::ranges::count_if(
            ours, [](const std::string& chain) { return std::ranges::count(chain, '\n') > 3; }) > 1000);
}

}  // namespace stackshot::test
