#include <fcntl.h>
#include <sys/file.h>

#include <filesystem>
#include <set>

#include "harness/catch.hpp"
#include "harness/paths.hpp"
#include "stackshot/support/pattern.hpp"
#include "stackshot/support/reading_door.hpp"
#include "stackshot/support/text.hpp"
#include "stackshot/support/writing_door.hpp"

namespace stackshot::test {
namespace {

namespace fs = std::filesystem;

std::set<std::string> names_in(const Scratch& folder) {
  std::set<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder.path())) names.insert(entry.path().filename());
  return names;
}

bool takes_any_file(int) { return true; }
bool takes_no_file(int) { return false; }

}  // namespace

TEST_CASE("only the doors open a path that someone else may have chosen", "[doors]") {
  const Pattern opens(
      R"((^|[^\w:.>])(::|std::)(open|openat|openat2|fopen|freopen|creat|opendir|glob|gzopen|rename|renameat|unlink|)"
      R"(unlinkat|mkstemp|mkostemp|truncate)\(|\b(read_file|small_file|open_named|dwarf_begin|dwfl_report_\w+)\(|)"
      R"([io]?fstream\b|directory_iterator\b|(fs|filesystem)::(copy\w*|rename|remove\w*)\()");
  const Pattern is_the_systems(R"re("/(proc|sys|dev)\b|^\s*//|open\("/",)re");
  const std::set<std::string> allowed = {
      // The doors.
      "support/files.cpp", "support/path_walk.cpp", "support/reading_door.cpp", "support/replacement.cpp",
      "support/writing_door.cpp",
      // Procfs, cgroups, locks on folders, temporary files and debuginfod's cache.
      "process/live/access.cpp", "process/live/cgroup.cpp", "process/live/live_process.cpp",
      "support/folder_mark.cpp", "support/nameless_file.cpp", "modules/debuginfod.cpp",
      // What our own user names: recordings, their folders, pages beside them, cores and --sysroot.
      "recording/load.cpp", "recording/names.cpp", "cli/export_index.cpp", "process/core/core_file.cpp",
      "process/core/core_process.cpp", "session/left_core.cpp", "manual/main.cpp"};
  std::set<std::string> opening;
  for (const auto& entry : fs::recursive_directory_iterator(source_path("src"))) {
    if (!entry.is_regular_file()) continue;
    const std::string name = entry.path().lexically_relative(source_path("src")),
                      text = contents_of(entry.path());
    for (const std::string_view line : split_lines(text)) {
      if (!opens.matches(line) || is_the_systems.matches(line)) continue;
      opening.insert(name);
      INFO(name << " needs reading_door.hpp or writing_door.hpp for: " << line);
      CHECK(allowed.contains(name));
    }
  }
  CHECK(opening == allowed);
}

TEST_CASE("no link or dots lead out of a process's root", "[doors]") {
  const Scratch scratch;
  const std::string outside = scratch.write("outside", "host");
  scratch.write("root/etc/name", "guest");
  fs::create_symlink("/etc/name", scratch / "root/absolute");
  fs::create_symlink("../outside", scratch / "root/relative");
  fs::create_symlink("loop", scratch / "root/loop");
  REQUIRE(::mkfifo((scratch / "root/pipe").c_str(), 0644) == 0);
  const ReadingDoor door(own_rights(), Descriptor(::open((scratch / "root").c_str(), O_PATH)), Rights());
  CHECK(door.read("/absolute", 99) == "guest");
  CHECK(door.read("/../../etc/name", 99) == "guest");
  for (const char* path :
       {"/relative", "/../outside", "/loop", "/pipe", "/etc", "etc/name", "/proc/self/environ"})
    CHECK(!door.open(path));
  // The host's file is tried too, but the scratch folder is not public.
  CHECK(!door.open(outside));
  CHECK_THAT(door.open(outside).refusal, has("not public"));
  CHECK(!ReadingDoor(own_rights()).open("/proc/self/environ"));
}

TEST_CASE("a name of our choice replaces only our own file, and follows no link", "[doors]") {
  const Scratch scratch;
  const std::string notes = scratch.write("run.txt", "notes");
  CHECK_THROWS_WITH(write_atomically({notes, takes_no_file}, "report"), has("will not write"));
  fs::create_symlink(notes, scratch / "run.new.txt");
  CHECK_THROWS_WITH(write_atomically({scratch / "run.new.txt", takes_any_file}, "report"),
                    has("will not write"));
  remove_output({scratch / "run.new.txt", takes_any_file});
  CHECK(free_name({notes, takes_no_file}).path == scratch / "run.new2.txt");
  CHECK(free_name({scratch.write("a.shot.zst.partial", "x"), takes_no_file}).path ==
        scratch / "a.new.shot.zst.partial");
  CHECK(contents_of(notes) == "notes");

  write_atomically(scratch / "run.new.txt", "through the user's own link");
  CHECK(contents_of(notes) == "through the user's own link");
  CHECK(fs::is_symlink(scratch / "run.new.txt"));
}

TEST_CASE("our file is ours also where the file system gives it another owner", "[doors]") {
  SKIP_UNLESS(own_rights().user == 0, "a second user needs root");
  const Scratch scratch;
  fs::permissions(scratch.path(), fs::perms::all);
  const OutputName name(scratch / "a.shot", takes_any_file);
  const Rights squashed{4321, 4321};
  const ActingAs as_on_nfs(squashed);
  write_atomically(name, "partial");
  CHECK(free_name(name).path == name.path);
  write_atomically(name, "whole");
  CHECK(contents_of(name.path) == "whole");
}

TEST_CASE("a writer removes what a killed one left, and not what a live one holds", "[doors]") {
  const Scratch scratch;
  scratch.write("a.shot", "old");
  const Descriptor live(::open(scratch.write("a.shot.stackshot-tmp", "half").c_str(), O_WRONLY));
  REQUIRE(::flock(live.get(), LOCK_EX) == 0);
  scratch.write("a.shot.stackshot-tmp2", "half");
  write_atomically(scratch / "a.shot", "new");
  CHECK(contents_of(scratch / "a.shot") == "new");
  CHECK(names_in(scratch) == std::set<std::string>{"a.shot", "a.shot.stackshot-tmp"});

  const std::string longest = scratch.write(std::string(255, 'n'), "old");
  write_atomically(longest, "new");
  CHECK(contents_of(longest) == "new");
}

}  // namespace stackshot::test
