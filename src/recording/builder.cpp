#include "stackshot/recording/builder.hpp"

namespace stackshot {
namespace {

/// Adds each entry of a table, and gives the new index for each old one.
template <typename Entry, typename Add>
std::vector<Id> renumber(const std::vector<Entry>& table, Add add) {
  std::vector<Id> ids;
  ids.reserve(table.size());
  for (const Entry& entry : table) ids.push_back(add(entry));
  return ids;
}

template <typename Entry>
Id append(std::vector<Entry>& table, Entry entry) {
  table.push_back(std::move(entry));
  return static_cast<Id>(table.size() - 1);
}

}  // namespace

Id RecordingBuilder::add(const Module& module) {
  const Id id = modules_.intern(recording_.modules, {module.path, module.build_id}, [&] { return module; });
  recording_.modules[id].is_program |= module.is_program;
  recording_.modules[id].has_lines |= module.has_lines;
  return id;
}

Id RecordingBuilder::add(const SourceFile& file) {
  const Id id = files_.intern(recording_.files, {file.path, file.checksum}, [&] { return file; });
  recording_.files[id].lines.insert(file.lines.begin(), file.lines.end());
  recording_.files[id].newer_than_program |= file.newer_than_program;
  return id;
}

Id RecordingBuilder::add(const Function& function) {
  return functions_.intern(recording_.functions, function, [&] { return function; });
}

Id RecordingBuilder::add(const Frame& frame) {
  return frames_.intern(recording_.frames, frame, [&] { return frame; });
}

Id RecordingBuilder::add(const Stack& stack) {
  return stacks_.intern(recording_.stacks, stack, [&] { return stack; });
}

Id RecordingBuilder::add(const Object& object) {
  return objects_.intern(recording_.objects, object, [&] { return object; });
}

Id RecordingBuilder::add(const std::vector<Argument>& arguments) {
  return arguments_.intern(recording_.arguments, arguments, [&] { return arguments; });
}

Id RecordingBuilder::add_syscall(const std::string& name) {
  return syscalls_.intern(recording_.syscalls, name, [&] { return name; });
}

void RecordingBuilder::add_note(const std::string& note) {
  notes_.intern(recording_.notes, note, [&] { return note; });
}

void RecordingBuilder::merge(const Recording& other) {
  const auto modules = renumber(other.modules, [&](const Module& module) { return add(module); });
  const auto files = renumber(other.files, [&](const SourceFile& file) { return add(file); });
  const auto syscalls = renumber(other.syscalls, [&](const std::string& name) { return add_syscall(name); });
  const auto objects = renumber(other.objects, [&](const Object& object) { return add(object); });
  const auto arguments = renumber(other.arguments, [&](const auto& values) { return add(values); });
  const auto functions = renumber(other.functions, [&](Function function) {
    function.module = modules[function.module];
    if (function.file) function.file = files[*function.file];
    return add(function);
  });
  const auto frames = renumber(other.frames, [&](Frame frame) {
    frame.function = functions[frame.function];
    if (frame.file) frame.file = files[*frame.file];
    return add(frame);
  });
  const auto stacks = renumber(other.stacks, [&](Stack stack) {
    for (Id& frame : stack.frames) frame = frames[frame];
    for (Id& frame : stack.candidates) frame = frames[frame];
    return add(stack);
  });
  const auto windows =
      renumber(other.windows, [&](const Window& window) { return append(recording_.windows, window); });
  const auto processes = renumber(other.processes, [&](Process process) {
    process.window = windows[process.window];
    return append(recording_.processes, std::move(process));
  });
  const auto threads = renumber(other.threads, [&](Thread thread) {
    thread.process = processes[thread.process];
    return append(recording_.threads, std::move(thread));
  });
  for (Sample sample : other.samples) {
    sample.thread = threads[sample.thread];
    sample.stack = stacks[sample.stack];
    if (sample.syscall) sample.syscall = syscalls[*sample.syscall];
    if (sample.object) sample.object = objects[*sample.object];
    if (sample.arguments) sample.arguments = arguments[*sample.arguments];
    recording_.samples.push_back(sample);
  }
  for (const std::string& note : other.notes) add_note(note);
}

}  // namespace stackshot
