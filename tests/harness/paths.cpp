#include "harness/paths.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "stackshot/support/files.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot::test {

namespace fs = std::filesystem;

std::string source_path(const std::string& relative) { return SOURCE_DIR "/" + relative; }
std::string build_path(const std::string& relative) { return BUILD_DIR "/" + relative; }
std::string stackshot_path() {
  const char* other = std::getenv("STACKSHOT_UNDER_TEST");
  return other != nullptr ? other : build_path("stackshot");
}
std::string target_path(const std::string& name) { return build_path("tests/targets/" + name); }

std::string contents_of(const std::string& path) {
  auto contents = read_file(path, std::size_t{1} << 30);
  if (!contents) throw std::runtime_error("cannot read " + path);
  return std::move(*contents);
}

std::uint32_t marked_line(const std::string& target_source, const std::string& mark) {
  const std::string text = contents_of(source_path("tests/targets/" + target_source));
  std::uint32_t number = 0;
  for (const std::string_view line : split_lines(text)) {
    ++number;
    if (line.ends_with("@" + mark)) return number;
  }
  throw std::runtime_error("no line of " + target_source + " ends in @" + mark);
}

Scratch::Scratch() : path_(fs::canonical(fs::temp_directory_path()) / "stackshot-test-XXXXXX") {
  if (::mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string Scratch::write(const std::string& name, std::string_view contents) const {
  std::string file = *this / name;
  fs::create_directories(fs::path(file).parent_path());
  const fs::file_status old = fs::status(file);
  fs::remove(file);  // A program of that name may be running.
  if (!(std::ofstream(file) << contents << std::flush)) throw std::runtime_error("cannot write " + file);
  if (fs::is_regular_file(old)) fs::permissions(file, old.permissions());
  return file;
}

}  // namespace stackshot::test
