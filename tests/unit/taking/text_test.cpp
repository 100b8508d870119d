#include "stackshot/support/text.hpp"

#include <random>

#include "harness/catch.hpp"

namespace stackshot {

TEST_CASE("printable keeps text and spells out what would steer a terminal") {
  CHECK(printable("größe λ 名") == "größe λ 名");
  CHECK(printable("a\x1b[2Jb\n") == "a\\x1b[2Jb\\x0a");
  CHECK(printable("caf\xe9\tx") == "caf\\xe9 x");
  CHECK(printable("\xc2\x9b") == "\\xc2\\x9b");
  CHECK(printable(std::string("a\0b", 3)) == "a\\x00b");
}

TEST_CASE("printable text is its own printable form") {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    std::string bytes(random() % 20, ' ');
    for (char& byte : bytes) byte = static_cast<char>(random());
    const std::string once = printable(bytes);
    CHECK(printable(once) == once);
    CHECK(once.find('\x1b') == std::string::npos);
  }
}

TEST_CASE("lines are the same however the file was saved") {
  const std::vector<std::string_view> lines = {"a", "", "b"};
  CHECK(split_lines("a\n\nb") == lines);
  CHECK(split_lines("\xef\xbb\xbf"
                    "a\r\n\r\nb\r\n") == lines);
  CHECK(split_lines("").empty());
}

}  // namespace stackshot
