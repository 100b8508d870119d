#include <set>

#include "harness/terminal.hpp"
#include "stackshot/cli/commands.hpp"
#include "stage.hpp"

namespace stackshot::test {
namespace {

/// A way for a program to name a file of root's. Each decoy has DECOY in its text or in a function's name.
struct Route {
  std::string name;
  std::string setup;
  std::string launch = "$user ./k";
  bool has_core = true;
};

const std::string kWriteDecoy = "seq -f 'DECOY %g' 20 > $private/text; ";

const std::vector<Route> kRoutes = {
    {"a #line", kWriteDecoy + R"(build -DSOURCE="\"$private/text\"")"},
    {"a link at the source's path",
     kWriteDecoy + R"(as_user ln -s $private/text k.c; build -DSOURCE="\"$PWD/k.c\"")"},
    {"a debug link",
     "build -DOUTER=DECOY; objcopy --only-keep-debug k $private/k.debug; "
     "objcopy -S --add-gnu-debuglink=$private/k.debug k; as_user ln -s $private/k.debug k.debug"},
    {"a split file",
     "gcc -g -gsplit-dwarf -DINNER=DECOY -c $top/spin.c -o $private/k.o; gcc $private/k.o -o k"},
    {"a package of split files",
     "gcc -gdwarf-4 -gsplit-dwarf -DINNER=DECOY -c $top/spin.c -o k.o; gcc k.o -o k; "
     "dwp k.dwo -o $private/k.dwp; rm k.dwo k.o; as_user ln -s $private/k.dwp k.dwp"},
    {"a Python code object",
     kWriteDecoy +
         R"sh(printf '%s\n' "exec(compile('print(\"ready\", flush=True); input()', '$private/text', 'exec'))" > k.py)sh",
     "$user /usr/bin/python3 k.py", false},
    {"the host's file, from a container", kWriteDecoy + R"(build -DSOURCE="\"$private/text\"")",
     R"(unshare -m sh -c "mount -t tmpfs none $private && exec setpriv --bounding-set=-sys_admin ./k")",
     false}};

/// All that a script prints, and all that it leaves in $out.
std::string all_that_comes_of(const Stage& stage, const std::string& script) {
  return stage.must("rm -f $out/*; { " + script + "; } 2>&1; find $out -type f -exec cat {} +");
}

/// The commands that read a recording, given as $1.
const std::vector<std::string> kReaders = {"report $1",
                                           "samples $1",
                                           "callers main $1",
                                           "annotate main $1",
                                           "diff $1 $1",
                                           "scale 1=$1 2=$1",
                                           "export $1 -o $out/a.folded",
                                           "export -f index $1 -o $out/i.html",
                                           "merge $1 -o $out/a.shot",
                                           "symbolize $1 -o $out/a.shot",
                                           "dump --core $1"};

}  // namespace

TEST_CASE("root copies nothing for a program that its user could not read", "[doors]") {
  SKIP_UNLESS(is_root(), "a second user needs root");
  const Route route = GENERATE(from_range(kRoutes));
  CAPTURE(route.name);
  const Stage stage;
  stage.must(route.setup);
  const Target target(stage.script("exec " + route.launch));
  const std::string attach = "-n 1 -p " + target.pid_text();
  const std::string bare = "shot record -q --no-source -o $out/b.shot " + attach;
  std::vector<std::string> scripts = {
      "shot record -o $out/a.shot " + attach, "shot dump -o $out/a.shot -p " + target.pid_text(),
      // The recording is root's, and remembers who chose its paths.
      bare + "; shot symbolize $out/b.shot",
      // This one is the user's, and is silent on that. So is its merge.
      bare + R"(; sed -i 's/,"users":[^]]*]//' $out/b.shot; chown 65534 $out/b.shot; )"
             "shot merge $out/b.shot -o $out/m.shot; shot symbolize $out"};
  if (route.has_core) {
    stage.must("gcore -o core " + target.pid_text());
    scripts.push_back("shot dump -o $out/a.shot --core core.*");
  }
  for (const std::string& script : scripts) {
    CAPTURE(script);
    const std::string said = all_that_comes_of(stage, script);
    CHECK_THAT(said, !has("DECOY"));
    CHECK_THAT(said, has("chose that path"));
  }
  // The same routes do lead to a decoy that the user may read.
  stage.must("chmod 755 $private");
  CHECK_THAT(all_that_comes_of(stage, scripts.front()), has("DECOY"));
  CHECK_THAT(all_that_comes_of(stage, scripts.back()), has("DECOY"));
}

TEST_CASE("the same holds for a launch, for top and for annotate", "[doors]") {
  SKIP_UNLESS(is_root(), "a second user needs root");
  SKIP_UNLESS(is_installed("tmux"), "tmux is not installed");
  const Stage stage;
  stage.must(kRoutes[0].setup);
  CHECK_THAT(all_that_comes_of(stage, "shot record -o $out/a.shot -- $user timeout 0.5 ./k </dev/null || :"),
             has("text:") && !has("DECOY"));
  const Target target(stage.script("exec $user ./k"));
  CHECK_THAT(Terminal(stackshot({"top", "-p", target.pid_text()}), 200, 40).wait_for("Source is left out"),
             !has("DECOY"));

  // A recording with the file's checksum, and none of its text.
  stage.must("chmod 755 $private; shot record -q -n 1 -o a.shot -p " + target.pid_text() +
             R"(; sed -i 's/DECOY/x/g; s/,"users":[^]]*]//' a.shot; chown 65534 a.shot)");
  CHECK_THAT(stage.must("shot annotate text a.shot"), has("DECOY"));
  CHECK_THAT(stage.must("chmod 700 $private; shot annotate text a.shot"), !has("DECOY"));
}

TEST_CASE("a core's program is read as its user, unless root names it", "[doors]") {
  SKIP_UNLESS(is_root(), "a second user needs root");
  const Stage stage;
  stage.must("build -DOUTER=DECOY");
  const Target target(stage.script("exec $user ./k"));
  stage.must("gcore -o core " + target.pid_text() + "; mv k $private; as_user ln -s $private/k k");
  CHECK_THAT(all_that_comes_of(stage, "shot dump --core core.*"), !has("DECOY") && has("65534"));
  CHECK_THAT(all_that_comes_of(stage, "shot dump --core core.* --program $private/k"), has("DECOY"));
}

TEST_CASE("root reads a private folder for a user's program where it names that folder", "[doors]") {
  SKIP_UNLESS(is_root(), "a second user needs root");
  const auto [route, option] = GENERATE(
      table<std::size_t, std::string>({{0, "--source-map $private=$private"}, {2, "--debug-dir $private"}}));
  const Stage stage;
  stage.must(kRoutes[route].setup);
  const Target target(stage.script("exec $user ./k"));
  CHECK_THAT(
      all_that_comes_of(stage, "shot record -n 1 -o $out/a.shot -p " + target.pid_text() + " " + option),
      has("DECOY"));
  CHECK(stage.mode_and_owner("out/a.shot") == "600 0");
}

TEST_CASE("no command reads root's recording through a user's link", "[doors]") {
  SKIP_UNLESS(is_root(), "a second user needs root");
  const Stage stage;
  stage.must("build -DOUTER=DECOY");
  const Target target(stage.script("exec ./k"));
  stage.must("shot dump -o $private/a.shot -p " + target.pid_text() +
             "; as_user ln -s $private/a.shot a.shot");
  std::set<std::string> covered = {"record", "top"};
  for (const std::string& reader : kReaders) {
    CAPTURE(reader);
    covered.insert(reader.substr(0, reader.find(' ')));
    CHECK_THAT(all_that_comes_of(stage, "set a.shot; shot " + reader + " || echo status $?"),
               !has("DECOY") && has("link a.shot of user 65534") && has("status 1"));
  }
  for (const cli::Command& command : cli::all_commands()) CHECK(covered.contains(command.name));
}

TEST_CASE("with CAP_SYS_PTRACE alone the missing right is named", "[doors]") {
  SKIP_UNLESS(is_root(), "a second user needs root");
  const Stage stage;
  stage.must("build");
  const Target target(stage.script("exec $user ./k"));
  const auto dump_with = [&](const std::string& rights) {
    return stage.attempt(fmt::format("setpriv --bounding-set=-all,{} --inh-caps=-all $stackshot dump -p {}",
                                     rights, target.pid()));
  };
  CHECK_THAT(dump_with("+sys_ptrace").err, has("CAP_DAC_READ_SEARCH"));
  CHECK_THAT(dump_with("+sys_ptrace,+dac_override").out, has("OUTER"));
}

}  // namespace stackshot::test
