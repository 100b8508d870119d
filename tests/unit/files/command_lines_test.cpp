#include "stackshot/knowledge/command_lines.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <random>

#include "harness/catch.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot::test {
namespace {

std::vector<std::string> screened(const std::vector<std::string>& words) {
  return harmless_words(words,
                        [](const std::string& word) { return word == "in.dat" || word == "/my dir/a"; });
}

/// Words are set apart by bars.
std::string screened_line(std::string_view line) {
  const std::vector<std::string_view> words = split(line, '|');
  return fmt::format("{}", fmt::join(screened({words.begin(), words.end()}), "|"));
}

}  // namespace

TEST_CASE("a command line keeps what tells processes apart", "[command-lines]") {
  const std::string line = GENERATE("./solver|in.dat|-n|400|--tol=1d-8|--mesh|64x64|-3|--|-|",
                                    "/my dir/a|/my dir/a|--input=in.dat|-Iin.dat|-O2",
                                    "ex2|-ksp_rtol|1e-9|-pc_type|4|-mat_mumps_icntl_14|50|-np|8",
                                    "python3|-X|3|-u|-m|pkg.fit|--memory=4GiB", "mpirun|python3|moved/fit.py",
                                    "R|--no-echo|--file=gone.R", "model|num_samples=1000|file=in.dat|id=3",
                                    "db|--no-password|--threads|4", "mpirun|-wdir|in.dat|-w|4");
  CHECK(screened_line(line) == line);
}

TEST_CASE("a command line loses all that may be secret", "[command-lines]") {
  const auto [line, kept] = GENERATE(table<std::string, std::string>(
      {{"k|--password=x|postgres://me:x@db/x|-H|Authorization: Bearer x|-n|5", "k|--password=…|…|-H|…|-n|5"},
       {"k|--pin|1234|--api-key=in.dat|--token|-x1|7", "k|--pin|…|--api-key=…|--token|…|7"},
       {"mysql|-phunter|-p1234|-p|1234|-pa=b|-uRoot9", "mysql|-p…|-p…|-p|…|-p…|-u…"},
       {"ldapsearch|-whunter|-w1234|-w=hunter|-Phunter", "ldapsearch|-w…|-w…|-w…|-P…"},
       {"env|DB_PASS=1234|HOST=db|dXNlcg==|abc=", "env|DB_PASS=…|HOST=…|…|…"},
       {"redis-cli|set|requirepass|1234", "redis-cli|…|…|…"},
       {"git|-m|hunter2|python3|a.py|-m|hunter2", "git|-m|…|python3|a.py|-m|…"},
       {"java|-Ddb.password=1|-password|2|-Xabc9", "java|-Ddb.password=…|-password|…|-X…"},
       {"worker: postgres://me:x@db/x idle --token 12", "worker: … --token …"},
       {"https://me:x@db/x|sh|-c|echo x", "…|…|-c|…"}}));
  CHECK(screened_line(line) == kept);
  CHECK(screened_line(kept) == kept);
}

TEST_CASE("code from a command line loses its strings and comments, and keeps its lines", "[command-lines]") {
  CHECK(screened_code(R"(f('a"b', "c\"d", '') # e'f)") == R"(f('…', "…", '') #…)");
  CHECK(screened_code("x = '''a'b\n#c'''\ny = 1 # z\nrun(x)") == "x = '''…\n'''\ny = 1 #…\nrun(x)");
  CHECK(screened_code("f(\"never closed\\") == "f(\"…");
}

TEST_CASE("no token stays on a command line, wherever it stands", "[command-lines]") {
  const std::vector<std::string> others = {"-n", "5", "--fast", "in.dat", "--", "-p", "--key", "a=1", "-x"};
  const std::vector<std::string> leads = {
      "", "--url=", "-p", "-t", "NAME=", "https://me:", "Bearer ", "/", "-Da="};
  constexpr std::string_view kLetters = "abcxyzABCXYZ0123456789+/_-.";
  std::mt19937 random(23);
  for (int round = 0; round < 2000; ++round) {
    std::string token = "Zq7";
    for (int count = 0; count < 12; ++count) token += kLetters[random() % kLetters.size()];
    std::vector<std::string> words = {"program"};
    for (int count = 0; count < 4; ++count) words.push_back(others[random() % others.size()]);
    words[1 + random() % 4] = leads[random() % leads.size()] + token;
    CAPTURE(words);
    REQUIRE_THAT(fmt::format("{}", fmt::join(screened(words), " ")), !has("q7"));
  }
}

}  // namespace stackshot::test
