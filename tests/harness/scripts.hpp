#pragma once

// Sampling Python and R. `./dev scripts` runs the same tests on other versions, which it names in
// STACKSHOT_TEST_PYTHON and STACKSHOT_TEST_RSCRIPT.

#include <functional>

#include "harness/sampled.hpp"

namespace stackshot::test {

std::string python3();
std::string rscript();
/// A file of tests/targets/scripts.
std::string script(const std::string& name);
/// The command that runs a function of ways.py.
Words python_way(const std::string& name);
std::string python_include_flag();
std::uint32_t script_line(const std::string& name, const std::string& mark);

/// A folder with libbridge.so, for a script to run in.
struct Bridged : Scratch {
  Bridged();
  Setting setting() const { return {path(), {"PYTHONUTF8=1", "PYTHONDONTWRITEBYTECODE=1"}}; }
};

/// The samples of a target that has just said "ready". The first few may still be in the saying.
Sampled sample_settled(pid_t pid);

/// "NAME:LINE ..." for the frames in a file of this name, innermost first. A method has no class.
std::string frames_in(const SeenSample& sample, const std::string& file);
/// The names of the frames that are not an interpreter's own, from the outside in, with " > " between them.
std::string shown_names(const Sampled& sampled, const SeenSample& sample);
/// The kept text of the line of the innermost frame in a file of this name.
std::string source_in(const Sampled& sampled, const SeenSample& sample, const std::string& file);
/// "NAME=VALUE ..." for the innermost frame whose function's name has this end.
std::string arguments_of(const Sampled& sampled, const SeenSample& sample, const std::string& function);
std::string notes_of(const Sampled& sampled);

/// The largest difference between a script's own shares of time for its lines @first, @second and @third, and
/// the sampled ones. `ask` makes it print its seconds.
double largest_error(Child& target, const std::string& name, const std::function<void()>& ask);

}  // namespace stackshot::test
