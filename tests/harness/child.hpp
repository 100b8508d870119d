#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "stackshot/support/descriptor.hpp"

namespace stackshot::test {

using Words = std::vector<std::string>;

Words operator+(Words first, const Words& second);

struct Setting {
  std::string folder;  // Where it runs; empty for the test's own.
  Words environment;   // NAME=VALUE, added to the test's own.
};

struct Outcome {
  int status = 0;  // As a shell gives it: 128 plus the signal where one ended it.
  std::string out;
  std::string err;
  double processor_seconds = 0;
  double peak_bytes = 0;
};

/// A process that a test started, in a process group of its own, which is killed with this object.
/// Every wait has a generous deadline, and throws with the child's output when that passes.
class Child {
 public:
  explicit Child(const Words& command, const Setting& setting = {});
  Child(const Child&) = delete;
  ~Child();

  pid_t pid() const { return pid_; }
  std::string pid_text() const { return std::to_string(pid_); }
  void signal(int number) const;
  void send_line(const std::string& line = "") const;
  std::string read_line();
  /// Reads the next line of standard output, and throws unless it is this one.
  void expect_line(const std::string& line);
  /// Waits until standard error holds this text, after what earlier calls have found.
  void expect_error_text(const std::string& text);
  /// Closes its input, and waits for its exit. `out` holds what read_line has not given.
  Outcome finish();

 private:
  /// Collects output until the condition holds. False where both streams end first.
  bool collect_until(const std::function<bool()>& condition);
  [[noreturn]] void fail(const std::string& problem) const;

  std::string name_;
  pid_t pid_ = -1;
  bool reaped_ = false;
  Descriptor in_, out_, err_;
  Outcome outcome_;
  std::size_t errors_seen_ = 0;
};

Outcome run(const Words& command, const Setting& setting = {});
/// Gives standard output, and throws with standard error unless the status is 0.
std::string run_ok(const Words& command, const Setting& setting = {});

/// The command line that runs the built stackshot with these arguments.
Words stackshot(const Words& arguments);

/// For what has no handshake, such as a file appearing or a state in procfs. Throws at the deadline.
void wait_until(const std::string& what, const std::function<bool()>& condition);

bool is_installed(const std::string& program);

}  // namespace stackshot::test
