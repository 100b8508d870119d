#include <fcntl.h>
#include <fmt/format.h>

#include <filesystem>

#include "reader.hpp"
#include "stackshot/recording/file.hpp"
#include "stackshot/recording/names.hpp"
#include "stackshot/support/descriptor.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/json.hpp"
#include "stackshot/support/zstd.hpp"

namespace stackshot {
namespace {

constexpr std::string_view kSignature = R"({"format":"stackshot")";

std::string row(const std::string& text) { return text_of(text); }

std::string row(const Window& window) {
  return text_of({{"started", window.started},
                  {"duration", window.duration},
                  {"rate", window.rate},
                  {"instants", window.instants},
                  {"missed", window.missed},
                  {"late", window.late},
                  {"stops", window.stops},
                  {"paused", window.paused},
                  {"short_transfers", window.short_transfers},
                  {"slowed", window.slowed},
                  {"whole_run", window.whole_run},
                  {"disturbed", window.disturbed},
                  {"unseen", window.unseen},
                  {"throttled", window.throttled},
                  {"processors", window.processors}});
}

Json exit_of(const Exit& exit) {
  return {{"status", or_null(exit.status)},
          {"signal", or_null(exit.signal)},
          {"core", exit.core},
          {"fatal_tid", exit.fatal_tid}};
}

Json usage_of(const Usage& usage) {
  return {{"user", usage.user},
          {"kernel", usage.kernel},
          {"queued", usage.queued},
          {"page_faults", usage.page_faults}};
}

std::string row(const Process& process) {
  return text_of({{"window", process.window},
                  {"pid", process.pid},
                  {"parent_pid", process.parent_pid},
                  {"command", process.command},
                  {"arguments", process.arguments},
                  {"host", process.host},
                  {"rank", or_null(process.rank)},
                  {"exit", process.exit ? exit_of(*process.exit) : Json()}});
}

std::string row(const Thread& thread) {
  return text_of({{"process", thread.process},
                  {"tid", thread.tid},
                  {"name", thread.name},
                  {"usage", thread.usage ? usage_of(*thread.usage) : Json()}});
}

std::string row(const Module& module) {
  return text_of({{"path", module.path},
                  {"build_id", module.build_id},
                  {"is_program", module.is_program},
                  {"has_lines", module.has_lines}});
}

std::string row(const SourceFile& file) {
  return text_of({{"path", file.path},
                  {"checksum", or_null(file.checksum)},
                  {"newer_than_program", file.newer_than_program},
                  {"lines", file.lines}});
}

std::string row(const Function& function) {
  return text_of({{"name", function.name},
                  {"symbol", function.symbol},
                  {"module", function.module},
                  {"address", hex(function.address)},
                  {"file", or_null(function.file)},
                  {"line", function.line},
                  {"language", to_string(function.language)}});
}

std::string row(const Frame& frame) {
  return text_of(Json::array({frame.function, hex(frame.address), or_null(frame.file), frame.line,
                              frame.inlined, frame.is_call, to_string(frame.role)}));
}

std::string row(const Stack& stack) {
  return text_of({{"end", to_string(stack.end)},
                  {"reason", stack.reason},
                  {"frames", stack.frames},
                  {"candidates", stack.candidates}});
}

std::string row(const Object& object) {
  return text_of({{"name", object.name}, {"bytes", or_null(object.bytes)}});
}

std::string row(const std::vector<Argument>& arguments) {
  Json rows = Json::array();
  for (const Argument& one : arguments)
    rows.push_back(Json::array({one.level, one.name, or_null(one.value), one.read_later}));
  return text_of(rows);
}

// There can be millions of these, and they hold no text to escape.
std::string row(const Sample& sample) {
  const auto number = [](const auto& value) { return value ? std::to_string(*value) : "null"; };
  const std::string start =
      fmt::format(R"([{},{},{},{},{},"{}",{})", sample.instant, sample.time, sample.weight, sample.thread,
                  sample.stack, to_string(sample.state), number(sample.syscall));
  if (!sample.object && !sample.waits_for && !sample.in_page_fault && !sample.arguments) return start + "]";
  return fmt::format("{},{},{},{},{}]", start, number(sample.object), number(sample.waits_for),
                     sample.in_page_fault, number(sample.arguments));
}

template <typename Entry>
void append_table(std::string& text, std::string_view name, const std::vector<Entry>& table) {
  text += fmt::format(",\n\"{}\":[", name);
  for (const Entry& entry : table) {
    text += &entry == table.data() ? "\n" : ",\n";
    text += row(entry);
  }
  text += ']';
}

/// `more_keys` follow the version.
std::string json_text(const Recording& recording, std::string_view more_keys) {
  std::string text = fmt::format(R"({},"version":{}{})", kSignature, kFormatVersion, more_keys);
  append_table(text, "notes", recording.notes);
  append_table(text, "windows", recording.windows);
  append_table(text, "processes", recording.processes);
  append_table(text, "threads", recording.threads);
  append_table(text, "modules", recording.modules);
  append_table(text, "files", recording.files);
  append_table(text, "functions", recording.functions);
  append_table(text, "frames", recording.frames);
  append_table(text, "stacks", recording.stacks);
  append_table(text, "syscalls", recording.syscalls);
  append_table(text, "objects", recording.objects);
  append_table(text, "arguments", recording.arguments);
  append_table(text, "samples", recording.samples);
  text += "}\n";
  return text;
}

void write_recording(std::string_view text, const std::string& path) {
  if (is_compressed_name(path)) return write_atomically(path, zstd_pack(text));
  write_atomically(path, text);
}

}  // namespace

std::string serialize(const Recording& recording) { return json_text(recording, ""); }

void check_replaceable(const std::string& path) {
  std::error_code ignored;
  if (is_recording_name(path) || !std::filesystem::is_regular_file(path, ignored)) return;
  constexpr std::size_t kPastFirstBlock = std::size_t{1} << 18;  // zstd unpacks only whole blocks.
  std::string start(kPastFirstBlock, '\0');
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (::read(file.get(), start.data(), start.size()) == 0) return;
  if ((is_zstd(start) ? zstd_peek(start, kSignature.size()) : start).starts_with(kSignature)) return;
  throw Error(fmt::format("will not replace {}: it is not a recording", path),
              "-o names the recording to write, such as run.shot.");
}

void save(const Recording& recording, const std::string& path) {
  write_recording(serialize(recording), path);
}

void save(const Merged& merged, const std::string& path) {
  const std::string text =
      json_text(merged.recording,
                fmt::format(R"(,"merged_files":{},"unreadable_files":{})", merged.files, merged.unreadable));
  if (text.size() > kMostBytes) {
    throw Error(
        fmt::format("cannot write {}: it would hold more than the limit of 1 GiB", path),
        "Merge them in several parts, into one folder. Every command reads a folder as one recording.");
  }
  write_recording(text, path);
}

}  // namespace stackshot
