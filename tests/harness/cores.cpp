#include "harness/cores.hpp"

#include <algorithm>
#include <filesystem>
#include <stdexcept>

#include "stackshot/support/files.hpp"

namespace stackshot::test {

bool cores_are_written_in_place() {
  const std::string pattern = read_file("/proc/sys/kernel/core_pattern", 4096).value_or("");
  return pattern.starts_with("core") && pattern.find('/') == std::string::npos;
}

Words with_cores(const Words& command) {
  return Words{"prlimit", "--core=unlimited",   "--stack=1048576:",
               "env",     "MALLOC_ARENA_MAX=1", "ASAN_OPTIONS=disable_coredump=0"} +
         command;
}

std::string core_in(const Scratch& folder) {
  Words found;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path())) {
    if (entry.path().filename().string().starts_with("core")) found.push_back(entry.path());
  }
  if (found.size() != 1) throw std::runtime_error("not one core in " + folder.path());
  return found[0];
}

std::string gcore(pid_t pid, const Scratch& folder) {
  std::string path = folder / ("gcore." + std::to_string(pid));
  run_ok({"gdb", "-nx", "-batch", "--readnever", "-p", std::to_string(pid), "-ex", "gcore " + path});
  return path;
}

void wait_until_asleep(pid_t pid, long but) {
  wait_until("the threads to sleep", [&] {
    const std::string states = thread_states(pid);
    return std::ssize(states) - std::ranges::count(states, 'S') <= but;
  });
}

Sampled dumped(const Words& arguments) {
  const Scratch scratch;
  run_ok(stackshot({"dump", "-o", scratch / "d.shot"}) + arguments);
  return read_samples(scratch / "d.shot");
}

}  // namespace stackshot::test
