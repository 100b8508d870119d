#include "harness/synthetic.hpp"

#include <algorithm>

#include "stackshot/recording/file.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot::test {
namespace {

/// Removes the last `mark` and what follows it, and gives the latter.
std::string take_suffix(std::string_view& text, char mark) {
  const std::size_t at = text.rfind(mark);
  if (at == std::string_view::npos) return {};
  std::string suffix(text.substr(at + 1));
  text = text.substr(0, at);
  return suffix;
}

std::string under(const std::string& folder, const std::string& path) {
  return path.starts_with('/') || path.starts_with('.') ? path : folder + "/" + path;
}

template <typename Entry>
Id last_id(const std::vector<Entry>& table) {
  return static_cast<Id>(table.size() - 1);
}

}  // namespace

Synthetic::Synthetic() { window(10).process("app", 100); }

Synthetic& Synthetic::window(double rate, double started) {
  builder_.recording().windows.push_back({.started = started, .rate = rate});
  return *this;
}

Synthetic& Synthetic::process(const std::string& command, int pid, std::optional<int> rank, int parent_pid) {
  Recording& recording = builder_.recording();
  recording.processes.push_back(
      {last_id(recording.windows), pid, parent_pid, command, {command}, "host", rank});
  recording.threads.push_back({last_id(recording.processes), pid, command});
  next_instant_ = 0;
  return *this;
}

Synthetic& Synthetic::thread(const std::string& name) {
  Recording& recording = builder_.recording();
  recording.threads.push_back({last_id(recording.processes), recording.threads.back().tid + 1, name});
  next_instant_ = 0;
  return *this;
}

Synthetic& Synthetic::running(int count, std::string_view stack) { return add_samples(count, stack, {}, {}); }

Synthetic& Synthetic::blocked(int count, std::string_view stack, const std::string& syscall,
                              std::optional<int> waits_for) {
  return add_samples(
      count, stack, {},
      {.state = ThreadState::blocked, .syscall = builder_.add_syscall(syscall), .waits_for = waits_for});
}

Synthetic& Synthetic::ending(int count, std::string_view stack, StackEnd end, const std::string& reason) {
  return add_samples(count, stack, {{}, end, reason}, {});
}

Synthetic& Synthetic::source(const std::string& file, std::uint32_t line, const std::string& text) {
  builder_.add(SourceFile{.path = under("/src", file), .lines = {{line, text}}});
  return *this;
}

Recording Synthetic::build() const {
  Recording recording = RecordingBuilder(builder_).finish();
  std::ranges::stable_sort(recording.samples, {}, [&](const Sample& sample) {
    return std::pair(recording.process_of(sample).window, sample.instant);
  });
  return recording;
}

std::string Synthetic::save(const std::string& path) const {
  stackshot::save(build(), path);
  return path;
}

Id Synthetic::add_frame(std::string_view text, bool is_call) {
  Frame frame{.address = checksum(text) & 0xfffffU, .inlined = text.starts_with('~'), .is_call = is_call};
  if (frame.inlined) text.remove_prefix(1);
  frame.address = parse_integer<std::uint64_t>(take_suffix(text, '^'), 16).value_or(frame.address);
  const std::string module = take_suffix(text, '!');
  const std::string place = take_suffix(text, '@');
  if (!place.empty()) {
    std::string_view file = place;
    frame.line = parse_integer<std::uint32_t>(take_suffix(file, ':')).value();
    frame.file = builder_.add(SourceFile{under("/src", std::string(file))});
  }
  const Id module_id = builder_.add(
      Module{module.empty() ? "/src/app" : under("/usr/lib", module), "", module.empty(), !place.empty()});
  frame.function = builder_.add(Function{.name = std::string(text),
                                         .module = module_id,
                                         .address = text.empty() ? frame.address & ~0xffULL : 0,
                                         .file = frame.file,
                                         .line = frame.file ? 1U : 0U});
  return builder_.add(frame);
}

Synthetic& Synthetic::add_samples(int count, std::string_view frames, Stack stack, Sample sample) {
  std::vector<std::string_view> texts = frames.empty() ? std::vector<std::string_view>() : split(frames, ';');
  for (; !texts.empty(); texts.pop_back()) {
    stack.frames.push_back(add_frame(trim(texts.back()), !stack.frames.empty()));
  }
  sample.stack = builder_.add(stack);
  Recording& recording = builder_.recording();
  Window& window = recording.windows.back();
  sample.thread = last_id(recording.threads);
  sample.weight = 1 / window.rate;
  for (int index = 0; index < count; ++index) {
    sample.instant = next_instant_++;
    sample.time = (sample.instant + 0.5) / window.rate;
    recording.samples.push_back(sample);
  }
  window.instants = std::max(window.instants, next_instant_);
  window.duration = window.instants / window.rate;
  return *this;
}

Recording with_usage(Recording recording) {
  for (const Sample& sample : recording.samples) {
    std::optional<Usage>& usage = recording.threads[sample.thread].usage;
    if (!usage) usage.emplace();
    if (sample.state == ThreadState::running) usage->user += sample.weight;
  }
  return recording;
}

}  // namespace stackshot::test
