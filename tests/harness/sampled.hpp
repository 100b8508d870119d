#pragma once

// Running the real sampler on a real target, and looking at what it saved.

#include <functional>
#include <string>
#include <vector>

#include "harness/child.hpp"
#include "harness/paths.hpp"
#include "stackshot/recording/recording.hpp"

namespace stackshot::test {

/// A program that has said "ready".
class Target : public Child {
 public:
  explicit Target(const Words& command, const Setting& setting = {}) : Child(command, setting) {
    expect_line("ready");
  }

  /// Ends its input, and gives what it then prints. Throws unless it exits with 0.
  std::string verdict();
};

struct SeenFrame {
  std::string function;
  std::string file;
  std::uint32_t line = 0;
  std::string module;
  bool inlined = false;
};

struct SeenSample {
  Sample sample;
  Thread thread;
  Process process;
  std::string syscall;
  StackEnd end = StackEnd::cut;
  std::string reason;
  std::vector<SeenFrame> frames;

  /// Frames whose function's name contains this.
  std::size_t count(const std::string& function) const;
  bool has(const std::string& function) const { return count(function) > 0; }
  /// The lines of the frames in a file of this name, innermost first.
  std::vector<std::uint32_t> lines_in(const std::string& file) const;
  std::string text() const;
};

struct Sampled {
  Recording recording;
  std::vector<SeenSample> samples;

  const Window& window() const { return recording.windows.at(0); }
  std::vector<SeenSample> with(const std::string& function) const;
  std::vector<SeenSample> of_thread(const std::string& name) const;
  double share_of(const std::string& function) const;
  /// The first stack that is not complete, as text, or nothing.
  std::string first_broken() const;
};

/// By the time that each sample stands for.
double part_of(const std::vector<SeenSample>& samples, const std::function<bool(const SeenSample&)>& holds);

Sampled read_samples(const std::string& path);

/// Attaches with these options, and throws unless that succeeds.
Sampled sample(pid_t pid, const Words& options = {"-n", "20", "-r", "200"}, const Setting& setting = {});

/// The lines with these marks, in a file under tests/targets.
std::vector<std::uint32_t> marked_lines(const std::string& target_source, const Words& marks);

/// Runs a compiler in a folder, on files of tests/targets, which are written as @NAME.
void compile(const Scratch& folder, const std::string& command_line);

/// Returns once a sampler has woken so many more times, which it does once or twice an instant.
void wait_for_wakes(const Child& sampler, long wakes);

/// The state letter of each of a process's threads.
std::string thread_states(pid_t pid);
bool is_traced(pid_t pid);
bool exists(const std::string& path);
bool is_root();

}  // namespace stackshot::test
