#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <future>

#include "harness/catch.hpp"
#include "harness/symbols.hpp"
#include "stackshot/modules/elf_file.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/reading_door.hpp"

namespace stackshot::test {
namespace {

namespace fs = std::filesystem;

/// Leaves a stripped `chain`, and its debug information in `kept/symbols`. Gives its build ID.
std::string build_stripped(const Scratch& scratch, const std::string& flags = "-Wl,--build-id") {
  build_chain(scratch, "g++ -O2 -g " + flags);
  shell(scratch, "mkdir kept; objcopy --only-keep-debug chain kept/symbols; strip chain");
  return ElfFile::open(open_named(scratch / "chain", false).file)->build_id();
}

const SourceFile& chain_source(const Sampled& sampled) {
  const auto& files = sampled.recording.files;
  const auto file =
      std::ranges::find_if(files, [](const SourceFile& one) { return one.path.ends_with("/chain.cpp"); });
  REQUIRE(file != files.end());
  return *file;
}

/// A debuginfod server on the loopback address that has one file.
class DebugServer {
 public:
  DebugServer() : socket_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    socklen_t size = sizeof address;
    auto* any = reinterpret_cast<sockaddr*>(&address);
    REQUIRE((::bind(socket_.get(), any, size) == 0 && ::listen(socket_.get(), 8) == 0 &&
             ::getsockname(socket_.get(), any, &size) == 0));
    url_ = "http://127.0.0.1:" + std::to_string(ntohs(address.sin_port));
  }
  DebugServer(const DebugServer&) = delete;
  ~DebugServer() { ::shutdown(socket_.get(), SHUT_RDWR); }

  Words environment(const Scratch& scratch) const {
    return {"DEBUGINFOD_URLS=" + url_, "DEBUGINFOD_CACHE_PATH=" + scratch / "cache", "no_proxy=*"};
  }

  /// Takes the calls that have had no answer, and counts them.
  int hang_up() {
    int calls = 0;
    while (was_called())
      calls += Descriptor(::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC)) ? 1 : 0;
    return calls;
  }

  bool was_called() const {
    pollfd waiting{socket_.get(), POLLIN, 0};
    return ::poll(&waiting, 1, 0) == 1;
  }

  void serve(const std::string& build_id, const std::string& file) {
    serving_ = std::async(std::launch::async, [this, build_id, file] {
      while (const Descriptor client{::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
        std::array<char, 4096> request{};
        const bool wanted =
            ::read(client.get(), request.data(), request.size() - 1) > 0 &&
            std::string_view(request.data()).starts_with("GET /buildid/" + build_id + "/debuginfo ");
        const std::string body = wanted ? file : "";
        write_all(client.get(), std::string("HTTP/1.0 ") + (wanted ? "200 OK" : "404 Not Found") +
                                    "\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body);
      }
    });
  }

 private:
  Descriptor socket_;
  std::string url_;
  std::future<void> serving_;
};

}  // namespace

TEST_CASE("a debug link is followed", "[debug-files]") {
  const Scratch scratch;
  build_stripped(scratch, GENERATE("-Wl,--build-id", "-Wl,--build-id=none"));
  const std::string folder = GENERATE(".", ".debug");
  shell(scratch,
        "objcopy --add-gnu-debuglink=kept/symbols chain; mkdir -p " + folder + "; mv kept/symbols " + folder);
  CHECK_THAT(chain_fault(run_chain(scratch / "chain")), is_empty());
}

TEST_CASE("another build's debug file is not used", "[debug-files]") {
  const std::string flags = GENERATE("-Wl,--build-id", "-Wl,--build-id=none");
  const Scratch scratch;
  build_stripped(scratch, flags);
  shell(scratch, "objcopy --add-gnu-debuglink=kept/symbols chain; mv chain first");
  build_chain(scratch, "g++ -O0 -g " + flags);
  shell(scratch, "objcopy --only-keep-debug chain symbols; mv first chain");
  const SeenSample last = run_chain(scratch / "chain").samples.back();
  CHECK(last.end == StackEnd::complete);
  CHECK(last.frames[0].function.empty());
  CHECK(last.lines_in("chain.cpp").empty());
}

TEST_CASE("a debug folder is searched by build ID and by name", "[debug-files]") {
  const Scratch scratch;
  const std::string id = build_stripped(scratch);
  const bool by_id = GENERATE(true, false);
  scratch.write(by_id ? "my symbols/.build-id/" + id.substr(0, 2) + "/" + id.substr(2) + ".debug"
                      : "my symbols/chain.debug",
                contents_of(scratch / "kept/symbols"));
  CHECK_THAT(chain_fault(run_chain(scratch / "chain", {"--debug-dir", scratch / "my symbols"})), is_empty());
}

TEST_CASE("entries that dwz moved to a common file are found", "[debug-files]") {
  const Scratch scratch;
  build_chain(scratch, "g++ -O2 -g");
  shell(scratch, "cp chain twin; mkdir common; dwz -m common/shared.debug chain twin");
  REQUIRE(ElfFile::open(open_named(scratch / "chain", false).file)->section(".gnu_debugaltlink") != nullptr);
  CHECK_THAT(chain_fault(run_chain(scratch / "chain")), is_empty());
}

TEST_CASE("MiniDebugInfo names the functions of a stripped program", "[debug-files]") {
  const Scratch scratch;
  build_stripped(scratch);
  shell(
      scratch,
      "objcopy --strip-debug kept/symbols mini; xz mini; objcopy --add-section .gnu_debugdata=mini.xz chain");
  const SeenSample last = run_chain(scratch / "chain").samples.back();
  CHECK(last.frames[0].function == "library_spin");
  CHECK(last.has("shapes::Mesh::refine"));
}

TEST_CASE("debuginfod is asked only with --debuginfod", "[debug-files]") {
  const Scratch scratch;
  const std::string id = build_stripped(scratch);
  DebugServer server;
  const Words environment = server.environment(scratch);
  CHECK(run_chain(scratch / "chain", {}, environment).samples.back().frames[0].function.empty());
  CHECK_FALSE(server.was_called());
  server.serve(id, contents_of(scratch / "kept/symbols"));
  CHECK_THAT(chain_fault(run_chain(scratch / "chain", {"--debuginfod"}, environment)), is_empty());
}

TEST_CASE("a silent debuginfod server is given up on once and can be asked again later", "[debug-files]") {
  const Scratch scratch;
  build_chain_with_library(scratch);
  shell(scratch, "objcopy --only-keep-debug chain symbols; strip chain libchain.so");
  DebugServer server;
  const Setting setting{scratch.path(), server.environment(scratch) +
                                            Words{"DEBUGINFOD_TIMEOUT=2", "DEBUGINFOD_RETRY_LIMIT=0"}};
  {
    const Target target({scratch / "chain"});
    sample_chain(target.pid());
    const Outcome outcome =
        run(stackshot({"-p", target.pid_text(), "-n", "1", "--debuginfod", "-o", "a.shot"}), setting);
    CHECK(outcome.status == 0);
    CHECK_THAT(outcome.err, has("waiting for a debuginfod server"));
  }
  CHECK_THAT(notes_of(read_samples(scratch / "a.shot").recording), has("sent nothing for 2 s"));
  CHECK(server.hang_up() == 1);

  server.serve(ElfFile::open(open_named(scratch / "chain", false).file)->build_id(),
               contents_of(scratch / "symbols"));
  shell(scratch, "rm chain");
  run_ok(stackshot({"symbolize", "--debuginfod", "a.shot"}), {scratch.path(), server.environment(scratch)});
  const Sampled named = read_samples(scratch / "a.shot");
  CHECK(named.samples.back().lines_in("chain.cpp").size() == 5);
  CHECK_THAT(notes_of(named.recording), !has("debuginfod"));
}

TEST_CASE("a signal ends the wait for a debuginfod server and the samples are saved", "[debug-files]") {
  const Scratch scratch;
  build_stripped(scratch);
  const DebugServer server;
  const Target target({scratch / "chain"});
  Child sampler(stackshot({"-p", target.pid_text(), "-n", "1", "--debuginfod", "-o", "a.shot"}),
                {scratch.path(), server.environment(scratch) + Words{"DEBUGINFOD_TIMEOUT=1000"}});
  sampler.expect_error_text("waiting for a debuginfod server");
  sampler.signal(GENERATE(SIGINT, SIGTERM));
  sampler.finish();
  const Sampled sampled = read_samples(scratch / "a.shot");
  CHECK(sampled.samples.size() == 1);
  CHECK_THAT(notes_of(sampled.recording), has("interrupted"));
}

TEST_CASE("a stripped library gives its exported names and no neighbour's", "[debug-files]") {
  const Scratch scratch;
  build_chain_with_library(scratch);
  shell(scratch, "strip libchain.so");
  const SeenSample last = run_chain(scratch / "chain").samples.back();
  CHECK(last.frames[0].function.empty());
  CHECK(last.frames[0].module == "libchain.so");
  CHECK(last.frames[1].function == "library_entry");
  CHECK(last.end == StackEnd::complete);
}

TEST_CASE("a program with no line information gets the remedy", "[debug-files]") {
  const Scratch scratch;
  build_chain(scratch, "g++ -O2");
  const Target target({scratch / "chain"});
  CHECK_THAT(run_ok(stackshot({"-p", target.pid_text(), "-n", "20", "-r", "200"}), {scratch.path()}),
             has("-g") && has("library_spin"));
}

TEST_CASE("source that is named from a linked build folder is the file that was compiled", "[debug-files]") {
  const std::string compiler = GENERATE("g++", "clang++");
  const Scratch scratch;
  fs::create_directories(scratch / "disk/build");
  fs::copy(source_path("tests/targets"), scratch / "disk/src", fs::copy_options::recursive);
  // Where `..` would lead if the link were a folder.
  scratch.write("home/src/built/chain.cpp", std::string(100, '\n'));
  fs::create_directory_symlink(scratch / "disk/build", scratch / "home/build");
  shell(scratch, "cd home/build; " + compiler +
                     " -O2 -g ../src/built/chain.cpp -x c ../src/built/chain_library.c -o ../../chain");
  const SourceFile source = chain_source(run_chain(scratch / "chain"));
  CHECK(source.path == scratch / "disk/src/built/chain.cpp");
  CHECK_THAT(source.lines.at(marked_line("built/chain.cpp", "split")), has("library_entry(ready)"));
}

TEST_CASE("source is kept and mapped and flagged when it is newer", "[debug-files]") {
  const Scratch scratch;
  const std::uint32_t line = marked_line("built/chain.cpp", "split");
  fs::copy(source_path("tests/targets"), scratch / "src", fs::copy_options::recursive);
  shell(scratch, R"(g++ -O2 -g -fdebug-prefix-map="$PWD/src=/gone" -o chain "$PWD/src/built/chain.cpp" \
                      -x c "$PWD/src/built/chain_library.c")");
  CHECK(chain_source(run_chain(scratch / "chain")).lines.empty());

  // As an editor on Windows saves it.
  std::string saved = "\xef\xbb\xbf";
  for (const char byte : contents_of(source_path("tests/targets/built/chain.cpp")))
    saved += byte == '\n' ? "\r\n" : std::string(1, byte);
  const std::string moved = scratch.write("my code/built/chain.cpp", saved);
  const Words map = {"--source-map", "/gone=" + scratch / "my code/"};
  const bool is_newer = GENERATE(false, true);
  fs::last_write_time(moved,
                      fs::last_write_time(scratch / "chain") + std::chrono::seconds(is_newer ? 5 : -5));
  const SourceFile source = chain_source(run_chain(scratch / "chain", map));
  CHECK(source.path == moved);
  CHECK(source.lines.at(line) == "    library_entry(ready);  // @split");
  CHECK(source.lines.contains(line + 3));
  CHECK(source.newer_than_program == is_newer);
  CHECK(chain_source(run_chain(scratch / "chain", map + Words{"--no-source"})).lines.empty());
}

}  // namespace stackshot::test
