#include "stackshot/recording/builder.hpp"

#include <bit>
#include <span>

namespace stackshot {
namespace {

/// Gives `add` a copy of each entry of a table to change and add, and gives the new index for each old one.
template <typename Entry, typename Add>
std::vector<Id> renumber(const std::vector<Entry>& table, Add add) {
  std::vector<Id> ids;
  ids.reserve(table.size());
  Entry copy;  // Its memory serves them all.
  for (const Entry& entry : table) ids.push_back(add(copy = entry));
  return ids;
}

template <typename Entry>
Id append(std::vector<Entry>& table, Entry entry) {
  table.push_back(std::move(entry));
  return static_cast<Id>(table.size() - 1);
}

std::size_t hash_of(std::string_view bytes) { return std::hash<std::string_view>()(bytes); }

std::size_t hash_of(std::span<const Id> ids) {
  return hash_of({reinterpret_cast<const char*>(ids.data()), ids.size_bytes()});
}

std::uint32_t combined(std::initializer_list<std::uint64_t> parts) {
  std::uint64_t hash = 0;
  for (const std::uint64_t part : parts) hash = (std::rotl(hash, 23) ^ part) * 0x9e3779b97f4a7c15U;
  return static_cast<std::uint32_t>(hash >> 32);
}

}  // namespace

Id RecordingBuilder::add(const Module& module) {
  const Id id = modules_.intern(recording_.modules, {module.path, module.build_id}, [&] { return module; });
  recording_.modules[id].is_program |= module.is_program;
  recording_.modules[id].has_lines |= module.has_lines;
  recording_.modules[id].code.insert(module.code.begin(), module.code.end());
  return id;
}

Id RecordingBuilder::add(const SourceFile& file) {
  const Id id = files_.intern(recording_.files, {file.path, file.checksum}, [&] { return file; });
  recording_.files[id].lines.insert(file.lines.begin(), file.lines.end());
  recording_.files[id].newer_than_program |= file.newer_than_program;
  return id;
}

Id RecordingBuilder::add(const Function& function) {
  // A symbol tells as much as its name, which can be many times as long.
  const std::uint32_t hash =
      combined({hash_of(function.symbol.empty() ? function.name : function.symbol), function.module,
                function.address, function.file.value_or(0), function.line});
  return functions_.intern(recording_.functions, function, hash);
}

Id RecordingBuilder::add(const Frame& frame) {
  const std::uint32_t hash = combined({frame.function, frame.address, frame.file.value_or(0), frame.line});
  return frames_.intern(recording_.frames, frame, hash);
}

Id RecordingBuilder::add(const Stack& stack) {
  const std::uint32_t hash =
      combined({hash_of(stack.frames), hash_of(stack.candidates), hash_of(stack.reason)});
  return stacks_.intern(recording_.stacks, stack, hash);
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
  recording_.users.insert(other.users.begin(), other.users.end());
  const auto modules = renumber(other.modules, [&](const Module& module) { return add(module); });
  const auto files = renumber(other.files, [&](const SourceFile& file) { return add(file); });
  const auto syscalls = renumber(other.syscalls, [&](const std::string& name) { return add_syscall(name); });
  const auto objects = renumber(other.objects, [&](const Object& object) { return add(object); });
  const auto arguments = renumber(other.arguments, [&](const auto& values) { return add(values); });
  const auto functions = renumber(other.functions, [&](Function& function) {
    function.module = modules[function.module];
    if (function.file) function.file = files[*function.file];
    return add(function);
  });
  const auto frames = renumber(other.frames, [&](Frame& frame) {
    frame.function = functions[frame.function];
    if (frame.file) frame.file = files[*frame.file];
    return add(frame);
  });
  const auto stacks = renumber(other.stacks, [&](Stack& stack) {
    for (Id& frame : stack.frames) frame = frames[frame];
    for (Id& frame : stack.candidates) frame = frames[frame];
    return add(stack);
  });
  const auto windows =
      renumber(other.windows, [&](const Window& window) { return append(recording_.windows, window); });
  const auto processes = renumber(other.processes, [&](Process& process) {
    process.window = windows[process.window];
    return append(recording_.processes, std::move(process));
  });
  const auto threads = renumber(other.threads, [&](Thread& thread) {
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
