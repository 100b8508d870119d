#pragma once

#include <filesystem>

#include "harness/sampled.hpp"

namespace stackshot::test {

/// Runs programs as ourselves or, for root, as an ordinary user.
class User {
 public:
  explicit User(bool is_ordinary) {
    if (is_ordinary && is_root()) prefix_ = {"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"};
    std::filesystem::permissions(scratch_.path(), std::filesystem::perms::all);
  }

  bool is_ourselves() const { return prefix_.empty(); }
  const std::string& folder() const { return scratch_.path(); }
  Words as_user(const Words& command) const { return prefix_ + command; }

  /// The user may have no way into the build's folder.
  std::string reachable(const std::string& file) const {
    if (is_ourselves()) return file;
    std::string copy = scratch_ / std::filesystem::path(file).filename();
    std::filesystem::copy_file(file, copy, std::filesystem::copy_options::skip_existing);
    return copy;
  }

  Words command(const std::string& program, const Words& arguments) const {
    return as_user(Words{reachable(program)} + arguments);
  }

  Sampled sample(const Child& target, const Words& options, const Words& wrapper = {}) const {
    run_ok(wrapper + command(stackshot_path(),
                             Words{"-q", "--no-source", "-o", "a.shot", "-p", target.pid_text()} + options),
           {scratch_.path(), {"ASAN_OPTIONS=detect_leaks=0"}});
    return read_samples(scratch_ / "a.shot");
  }

 private:
  Scratch scratch_;
  Words prefix_;
};

}  // namespace stackshot::test
