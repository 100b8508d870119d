#include "harness/scripts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <sstream>

#include "stackshot/support/files.hpp"

namespace stackshot::test {
namespace {

std::string variable_or(const char* name, const char* usual) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : usual;
}

}  // namespace

std::string python3() { return variable_or("STACKSHOT_TEST_PYTHON", "/usr/bin/python3"); }
std::string rscript() { return variable_or("STACKSHOT_TEST_RSCRIPT", "/usr/bin/Rscript"); }
std::string script(const std::string& name) { return source_path("tests/targets/scripts/" + name); }

Words python_way(const std::string& name) { return {python3(), script("ways.py"), name}; }

std::string python_include_flag() {
  return run_ok({python3(), "-c", "import sysconfig; print(end='-I' + sysconfig.get_path('include'))"});
}

std::uint32_t script_line(const std::string& name, const std::string& mark) {
  return marked_line("scripts/" + name, mark);
}

// libffi needs the frame pointer, which a waiting thread shows only where a callee has saved it.
Bridged::Bridged() {
  compile(*this, "gcc -O2 -g -fno-omit-frame-pointer -shared -fPIC @scripts/bridge.c -o libbridge.so");
}

Sampled sample_settled(pid_t pid) { return sample(pid, {"-n", "20", "-r", "100", "--children"}); }

std::string frames_in(const SeenSample& sample, const std::string& file) {
  Words words;
  for (const SeenFrame& frame : sample.frames) {
    if (base_name(frame.file) == file)
      words.push_back(fmt::format("{}:{}", frame.function.substr(frame.function.rfind('.') + 1), frame.line));
  }
  return fmt::format("{}", fmt::join(words, " "));
}

std::string shown_names(const Sampled& sampled, const SeenSample& sample) {
  const Recording& recording = sampled.recording;
  Words names;
  for (const Id id : recording.stacks[sample.sample.stack].frames) {
    const Frame& frame = recording.frames[id];
    if (frame.role != FrameRole::interpreter) names.push_back(recording.functions[frame.function].name);
  }
  return fmt::format("{}", fmt::join(names.rbegin(), names.rend(), " > "));
}

std::string source_in(const Sampled& sampled, const SeenSample& sample, const std::string& file) {
  for (const SeenFrame& frame : sample.frames) {
    if (base_name(frame.file) != file) continue;
    const auto& lines = std::ranges::find(sampled.recording.files, frame.file, &SourceFile::path)->lines;
    return lines.contains(frame.line) ? lines.at(frame.line) : "";
  }
  throw std::runtime_error("no frame in " + file + ": " + sample.text());
}

std::string arguments_of(const Sampled& sampled, const SeenSample& sample, const std::string& function) {
  const auto frame = std::ranges::find_if(
      sample.frames, [&](const SeenFrame& one) { return one.function.ends_with(function); });
  Words words;
  for (const Argument& argument : sampled.recording.arguments.at(sample.sample.arguments.value())) {
    if (argument.level == frame - sample.frames.begin())
      words.push_back(fmt::format("{}={}", argument.name, argument.value.value_or("?")));
  }
  return fmt::format("{}", fmt::join(words, " "));
}

std::string notes_of(const Sampled& sampled) {
  return fmt::format("{}", fmt::join(sampled.recording.notes, "\n"));
}

double largest_error(Child& target, const std::string& name, const std::function<void()>& ask) {
  ask();
  target.read_line();
  // Five points are then five standard errors.
  const Sampled sampled = sample(target.pid(), {"-n", "2500", "-r", "500"});
  ask();
  std::array<double, 3> seconds{};
  std::istringstream(target.read_line()) >> seconds[0] >> seconds[1] >> seconds[2];
  const double total = std::accumulate(seconds.begin(), seconds.end(), 0.0);
  double largest = total > 0 ? 0 : 1;
  for (std::size_t index = 0; const char* mark : {"first", "second", "third"}) {
    const std::uint32_t line = script_line(name, mark);
    double hits = 0;
    double all = 0;
    for (const SeenSample& one : sampled.samples) {
      if (one.thread.tid != target.pid()) continue;
      all += one.sample.weight;
      if (std::ranges::count(one.lines_in(name), line) > 0) hits += one.sample.weight;
    }
    largest = std::max(largest, std::abs(hits / all - seconds.at(index++) / total));
  }
  return largest;
}

}  // namespace stackshot::test
