#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace stackshot::test {

std::string stackshot_path();
/// The built program of tests/targets/NAME.cpp.
std::string target_path(const std::string& name);
/// A path in the checkout, such as "tests/data/v1.shot".
std::string source_path(const std::string& relative);
std::string build_path(const std::string& relative);

/// The number of the one line that ends in "@MARK", in a file under tests/targets.
std::uint32_t marked_line(const std::string& target_source, const std::string& mark);

/// Throws where the file cannot be read.
std::string contents_of(const std::string& path);

/// A new, empty folder that is removed with all that is in it.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  ~Scratch();

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }
  /// Writes a file, and the folders that lead to it, and gives its path.
  std::string write(const std::string& name, std::string_view contents) const;

 private:
  std::string path_;
};

}  // namespace stackshot::test
