#include <dlfcn.h>
#include <link.h>

#include <csignal>
#include <filesystem>
#include <set>

#include "harness/catch.hpp"
#include "harness/chain.hpp"
#include "harness/sources.hpp"
#include "stackshot/modules/link_map.hpp"
#include "stackshot/process/live/live_process.hpp"

namespace stackshot::test {
namespace {

namespace fs = std::filesystem;

/// Root can open any mapped file through procfs. Without these capabilities it is like any other user.
Words unprivileged() {
  return is_root() ? Words{"setpriv", "--bounding-set=-sys_admin,-checkpoint_restore", "--inh-caps=-all"}
                   : Words{};
}

Sampled sample_unprivileged(pid_t pid) {
  sample_chain(pid);
  const Scratch scratch;
  run_ok(unprivileged() +
         stackshot({"-q", "-n", "2", "-r", "100", "-p", std::to_string(pid), "-o", scratch / "a.shot"}));
  return read_samples(scratch / "a.shot");
}

}  // namespace

TEST_CASE("a program that is deleted or rebuilt while it runs keeps its lines", "[files]") {
  const Scratch scratch;
  build_chain(scratch, std::string("g++ -O2 -g ") + GENERATE("-Wl,--build-id", "-Wl,--build-id=none"));
  const Target target({scratch / "chain"});
  fs::remove(scratch / "chain");
  CHECK_THAT(chain_fault(sample_unprivileged(target.pid())), is_empty());
  build_chain(scratch, "g++ -O0 -g");
  CHECK_THAT(chain_fault(sample_unprivileged(target.pid())), is_empty());
}

TEST_CASE("a library that is rebuilt while it runs is read from memory", "[files]") {
  const Scratch scratch;
  build_chain_with_library(
      scratch, std::string("-O2 -g ") + GENERATE("-Wl,--build-id", "-Wl,--build-id=none", "-fuse-ld=lld"));
  const Target target({scratch / "chain"});
  fs::remove(scratch / "libchain.so");
  compile(scratch, "gcc -shared -fPIC -O0 -g @built/chain_library.c -o libchain.so");
  const SeenSample last = sample_unprivileged(target.pid()).samples.back();
  INFO(last.text());
  CHECK(last.end == StackEnd::complete);
  CHECK(last.frames[0].line == 0);
  CHECK(last.frames[1].function == "library_entry");
  CHECK(last.lines_in("chain.cpp").size() == 5);
}

TEST_CASE("a library that is deleted while it runs keeps its lines for root", "[files]") {
  SKIP_UNLESS(is_root(), "opening a mapped file through procfs needs root");
  const Scratch scratch;
  build_chain_with_library(scratch);
  const Target target({scratch / "chain"});
  fs::remove(scratch / "libchain.so");
  CHECK_THAT(chain_fault(sample_chain(target.pid())), is_empty());
}

TEST_CASE("a program that is started through the dynamic linker is the program", "[files][ldso]") {
  const Scratch scratch;
  build_chain_with_library(scratch, std::string("-O2 -g ") + GENERATE("", "-fuse-ld=lld"));
  const Target target({"/lib64/ld-linux-x86-64.so.2", scratch / "chain"});
  const Sampled sampled = sample_chain(target.pid());
  CHECK_THAT(chain_fault(sampled), is_empty());
  for (const Module& module : sampled.recording.modules)
    CHECK(module.is_program == (module.name() == "chain"));
  CHECK(true_program_path(*LiveProcess::open(target.pid())) == scratch / "chain");
}

TEST_CASE("a program that has exited and been rebuilt before the window closes keeps its lines", "[files]") {
  const Scratch scratch;
  build_chain_with_library(scratch);
  const Target target({scratch / "chain"});
  const Target other({target_path("blockers")});
  sample_chain(target.pid());
  Child sampler(stackshot({"-q", "--signals", "-r", "100", "-p", target.pid_text() + "," + other.pid_text(),
                           "-o", scratch / "a.shot"}));
  sampler.expect_error_text("ready");
  sampler.signal(SIGUSR1);
  wait_until("the modules to be open", [&] {
    return contents_of("/proc/" + sampler.pid_text() + "/maps").find("blockers") != std::string::npos;
  });
  target.signal(SIGKILL);
  fs::remove(scratch / "chain");
  // In place, as cp does it.
  fs::resize_file(scratch / "libchain.so", 100);
  sampler.signal(SIGINT);
  REQUIRE(sampler.finish().status == 0);
  const Sampled sampled = read_samples(scratch / "a.shot");
  CHECK(sampled.with("shapes::Mesh::split").at(0).lines_in("chain.cpp").size() == 5);
  CHECK_THAT(sampled.recording.notes.at(0), has("libchain.so was overwritten"));
}

TEST_CASE("libraries that take turns at one address are never mixed up", "[files]") {
  const Scratch scratch;
  const std::string build = std::string("gcc -shared -fPIC -O2 -g @built/plugin.c ") +
                            GENERATE("-Wl,--build-id", "-Wl,--build-id=none");
  compile(scratch, build + " -DENTRY=plugin_red -DWORK=work_red -o red.so");
  compile(scratch, build + " -DENTRY=plugin_tan -DWORK=work_tan -o tan.so");
  const Target target({target_path("plugins"), scratch / "red.so", scratch / "tan.so"});
  const Sampled sampled = sample(target.pid(), {"-n", "300", "-r", "150"});
  for (const std::string colour : {"red", "tan"}) {
    CHECK(sampled.with("work_" + colour).size() > 5);
    for (const SeenSample& one : sampled.with("work_" + colour)) {
      INFO(one.text());
      CHECK(one.has("use_" + colour));
      CHECK(one.end == StackEnd::complete);
    }
  }
}

TEST_CASE("only a library that dlopen brought in can be unloaded", "[files]") {
  const Scratch scratch;
  compile(scratch, "gcc -shared -fPIC @built/chain_library.c -o libchain.so");
  compile(scratch,
          "gcc -shared -fPIC @built/plugin.c -o plugin.so -L. -Wl,--no-as-needed,-rpath,$ORIGIN -lchain");
  const std::unique_ptr<void, int (*)(void*)> plugin(::dlopen((scratch / "plugin.so").c_str(), RTLD_NOW),
                                                     ::dlclose);
  REQUIRE(plugin);
  const LiveProcess self = *LiveProcess::open(::getpid());
  int loaded_later = 0;
  for (const link_map* module = _r_debug.r_map; module != nullptr; module = module->l_next) {
    CAPTURE(module->l_name);
    const bool is_later = std::string_view(module->l_name).starts_with(scratch.path());
    loaded_later += is_later ? 1 : 0;
    CHECK(is_loaded_with_program(self, module->l_addr, self.mappings()) == !is_later);
  }
  CHECK(loaded_later == 2);
}

// A second copy would miss a library that the thread has left by then.
TEST_CASE("a thread in a library that the program links to is stopped once for a sample", "[files]") {
  const Scratch scratch;
  build_chain_with_library(scratch, std::string("-O2 ") + GENERATE("", "-fuse-ld=lld"));
  const Target target({scratch / "chain"});
  sample_chain(target.pid());
  const LiveProcess process = *LiveProcess::open(target.pid());
  const auto switches = [&] { return number_field(*process.read("status"), "voluntary_ctxt_switches"); };
  // A page fault can count as one too.
  std::set<long> stops;
  for (int round = 0; round < 5; ++round) {
    const long before = switches();
    CHECK(sample(target.pid(), {"-n", "1"}).samples.at(0).has("library_spin"));
    stops.insert(switches() - before);
  }
  CHECK(*stops.begin() == 1);
}

TEST_CASE("another namespace's file is read and not ours of the same name", "[files]") {
  SKIP_UNLESS(run({"unshare", "-mpf", "true"}).status == 0, "making namespaces needs root");
  const Scratch inside;
  const Scratch outside;
  const std::string id = GENERATE(" -Wl,--build-id", " -Wl,--build-id=none");
  build_chain_with_library(inside, "-O2 -g" + id);
  build_chain_with_library(outside, "-O0 -g" + id);
  const Target wrapper({"unshare", "-mpf", "--kill-child", "sh", "-c",
                        R"(mount --bind "$0" "$1" && exec "$1/chain")", inside.path(), outside.path()});
  const pid_t pid = LiveProcess::open(wrapper.pid())->children_of(wrapper.pid()).at(0);
  CHECK_THAT(chain_fault(sample_unprivileged(pid)), is_empty());
}

TEST_CASE("a program in a chroot has its lines", "[files]") {
  SKIP_UNLESS(is_root(), "chroot needs root");
  const Scratch scratch;
  build_chain_with_library(scratch);
  run_ok({"sh", "-ec",
          "cp -L --parents $(ldd chain | grep -o ' /lib[^ ]*\\|/lib64/[^ ]*') .; mv libchain.so lib/"},
         {scratch.path()});
  const Target target({"chroot", scratch.path(), "/chain"});
  CHECK_THAT(chain_fault(sample_unprivileged(target.pid())), is_empty());
}

TEST_CASE("spaces and stray bytes in paths and names do no harm", "[files]") {
  const Scratch scratch;
  build_chain_with_library(scratch);
  const std::string folder = scratch / "caf\xe9 (deleted) \n x";
  const std::string program = folder + "/a) \xff\x1b[31m b";
  fs::create_directory(folder);
  fs::rename(scratch / "chain", program);
  fs::rename(scratch / "libchain.so", folder + "/libchain.so");
  const Target target({program});
  const Sampled sampled = sample_unprivileged(target.pid());
  CHECK_THAT(chain_fault(sampled), is_empty());
  CHECK(sampled.samples.back().thread.name == "a) \xef\xbf\xbd\x1b[31m b");
  const Outcome outcome = run(stackshot({"-p", target.pid_text(), "-n", "2", "-r", "100"}), {scratch.path()});
  CHECK(outcome.status == 0);
  CHECK_THAT(outcome.out + outcome.err, !has("\x1b") && !has("\xff"));
}

}  // namespace stackshot::test
