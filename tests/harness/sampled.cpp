#include "harness/sampled.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <stdexcept>

#include "stackshot/process/live/live_process.hpp"
#include "stackshot/recording/file.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot::test {
namespace {

std::vector<std::string> thread_files(pid_t pid, const char* name) {
  std::vector<std::string> texts;
  const auto process = LiveProcess::open(pid);
  for (const pid_t tid : process ? process->threads() : std::vector<pid_t>()) {
    if (auto text = process->read(fmt::format("task/{}/{}", tid, name))) texts.push_back(std::move(*text));
  }
  return texts;
}

}  // namespace

std::string Target::verdict() {
  const Outcome outcome = finish();
  if (outcome.status != 0)
    throw std::runtime_error(
        fmt::format("the target exited with {}\n{}{}", outcome.status, outcome.out, outcome.err));
  return outcome.out;
}

std::size_t SeenSample::count(const std::string& function) const {
  return static_cast<std::size_t>(std::ranges::count_if(
      frames, [&](const SeenFrame& frame) { return frame.function.find(function) != std::string::npos; }));
}

std::vector<std::uint32_t> SeenSample::lines_in(const std::string& file) const {
  std::vector<std::uint32_t> lines;
  for (const SeenFrame& frame : frames) {
    if (base_name(frame.file) == file) lines.push_back(frame.line);
  }
  return lines;
}

std::string SeenSample::text() const {
  std::string text =
      fmt::format("{} {} {}: {} {}\n", thread.name, to_string(sample.state), syscall, to_string(end), reason);
  for (std::size_t at = 0; at < std::min<std::size_t>(frames.size(), 40); ++at) {
    text += fmt::format("  {} {}:{} ({})\n", frames[at].function, frames[at].file, frames[at].line,
                        frames[at].module);
  }
  return text;
}

std::vector<SeenSample> Sampled::with(const std::string& function) const {
  std::vector<SeenSample> found;
  std::ranges::copy_if(samples, std::back_inserter(found),
                       [&](const SeenSample& one) { return one.has(function); });
  return found;
}

std::vector<SeenSample> Sampled::of_thread(const std::string& name) const {
  std::vector<SeenSample> found;
  std::ranges::copy_if(samples, std::back_inserter(found),
                       [&](const SeenSample& one) { return one.thread.name == name; });
  return found;
}

double Sampled::share_of(const std::string& function) const {
  return part_of(samples, [&](const SeenSample& one) { return one.has(function); });
}

double part_of(const std::vector<SeenSample>& samples, const std::function<bool(const SeenSample&)>& holds) {
  double part = 0;
  double all = 0;
  for (const SeenSample& one : samples) {
    all += one.sample.weight;
    if (holds(one)) part += one.sample.weight;
  }
  return part / all;
}

std::string Sampled::first_broken() const {
  const auto broken =
      std::ranges::find_if(samples, [](const SeenSample& one) { return one.end != StackEnd::complete; });
  return broken == samples.end() ? "" : broken->text();
}

Sampled read_samples(const std::string& path) {
  Sampled sampled{load(path)};
  const Recording& recording = sampled.recording;
  for (const Sample& sample : recording.samples) {
    const Stack& stack = recording.stacks[sample.stack];
    SeenSample seen{sample,
                    recording.threads[sample.thread],
                    recording.process_of(sample),
                    sample.syscall ? recording.syscalls[*sample.syscall] : "",
                    stack.end,
                    stack.reason};
    for (const Id id : stack.frames) {
      const Frame& frame = recording.frames[id];
      seen.frames.push_back({recording.functions[frame.function].name,
                             frame.file ? recording.files[*frame.file].path : "", frame.line,
                             std::string(recording.module_of(frame).name()), frame.inlined});
    }
    sampled.samples.push_back(std::move(seen));
  }
  return sampled;
}

Sampled sample(pid_t pid, const Words& options, const Setting& setting) {
  const Scratch scratch;
  run_ok(stackshot({"record", "-q", "-o", scratch / "a.shot", "-p", std::to_string(pid)}) + options, setting);
  Sampled sampled = read_samples(scratch / "a.shot");
  if (sampled.samples.empty()) throw std::runtime_error("the recording has no samples");
  return sampled;
}

std::vector<std::uint32_t> marked_lines(const std::string& target_source, const Words& marks) {
  std::vector<std::uint32_t> lines;
  for (const std::string& mark : marks) lines.push_back(marked_line(target_source, mark));
  return lines;
}

void compile(const Scratch& folder, const std::string& command_line) {
  Words command;
  for (const std::string_view word : split(command_line, ' ')) {
    if (word.empty()) continue;
    command.push_back(word.starts_with('@') ? source_path("tests/targets/" + std::string(word.substr(1)))
                                            : std::string(word));
  }
  run_ok(command, {folder.path()});
}

void wait_for_wakes(const Child& sampler, long wakes) {
  const auto count = [&] {
    long switches = 0;
    for (const std::string& status : thread_files(sampler.pid(), "status"))
      switches += number_field(status, "voluntary_ctxt_switches");
    return switches;
  };
  const long enough = count() + wakes;
  wait_until("more instants", [&] { return count() >= enough; });
}

std::string thread_states(pid_t pid) {
  std::string states;
  for (const std::string& text : thread_files(pid, "stat"))
    states += parse_stat(text).value_or(TaskStat()).state;
  return states;
}

bool is_traced(pid_t pid) {
  return std::ranges::any_of(thread_files(pid, "status"),
                             [](const std::string& text) { return number_field(text, "TracerPid") != 0; });
}

bool exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

bool is_root() { return ::geteuid() == 0; }

}  // namespace stackshot::test
