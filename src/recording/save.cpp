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
  Json json = {{"started", window.started},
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
               {"processors", window.processors}};
  if (window.bracketed) json["bracketed"] = true;
  if (!window.idle_processors.empty()) json["idle_processors"] = window.idle_processors;
  if (!window.vector_unit.empty()) json["vector_unit"] = window.vector_unit;
  if (window.swapped_in > 0) json["swapped_in"] = window.swapped_in;
  return text_of(json);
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
  Json json = {{"window", process.window},         {"pid", process.pid},
               {"parent_pid", process.parent_pid}, {"command", process.command},
               {"arguments", process.arguments},   {"host", process.host},
               {"rank", or_null(process.rank)},    {"exit", process.exit ? exit_of(*process.exit) : Json()}};
  if (process.is_screened) json["screened"] = true;
  if (process.peak_memory) json["peak_memory"] = *process.peak_memory;
  if (process.swapped > 0) json["swapped"] = process.swapped;
  if (!process.bound_by.empty()) json["bound_by"] = process.bound_by;
  for (const Resident& resident : process.memory) {
    Json& columns = json["memory"].emplace_back(Json::array({resident.instant, resident.bytes}));
    for (const auto& [tid, faults] : resident.faults) columns.push_back(Json::array({tid, faults}));
  }
  return text_of(json);
}

std::string row(const Thread& thread) {
  Json json = {{"process", thread.process},
               {"tid", thread.tid},
               {"name", thread.name},
               {"usage", thread.usage ? usage_of(*thread.usage) : Json()}};
  if (!thread.processors.empty()) json["processors"] = thread.processors;
  return text_of(json);
}

std::string row(const Module& module) {
  Json json = {{"path", module.path},
               {"build_id", module.build_id},
               {"is_program", module.is_program},
               {"has_lines", module.has_lines}};
  for (const auto& [address, facts] : module.code)
    json["code"].push_back(Json::array({hex(address), facts.outside_loops, facts.slow_options}));
  return text_of(json);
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
  if (!sample.object && !sample.waits_for && !sample.in_page_fault && !sample.arguments &&
      sample.new_frames == 0)
    return start + "]";
  return fmt::format("{},{},{},{},{}{}]", start, number(sample.object), number(sample.waits_for),
                     sample.in_page_fault, number(sample.arguments),
                     sample.new_frames == 0 ? "" : fmt::format(",{}", sample.new_frames));
}

/// `more_keys` follow the version.
void produce_json(const Recording& recording, std::string_view more_keys, const PieceSink& write) {
  constexpr std::size_t kPiece = std::size_t{1} << 18;
  std::string text = fmt::format(R"({},"version":{}{})", kSignature, kFormatVersion, more_keys);
  if (!recording.users.empty()) text += R"(,"users":)" + text_of(recording.users);
  const auto append_table = [&](std::string_view name, const auto& table) {
    text += fmt::format(",\n\"{}\":[", name);
    for (const auto& entry : table) {
      text += &entry == table.data() ? "\n" : ",\n";
      text += row(entry);
      if (text.size() < kPiece) continue;
      write(text);
      text.clear();
    }
    text += ']';
  };
  append_table("notes", recording.notes);
  append_table("windows", recording.windows);
  append_table("processes", recording.processes);
  append_table("threads", recording.threads);
  append_table("modules", recording.modules);
  append_table("files", recording.files);
  append_table("functions", recording.functions);
  append_table("frames", recording.frames);
  append_table("stacks", recording.stacks);
  append_table("syscalls", recording.syscalls);
  append_table("objects", recording.objects);
  append_table("arguments", recording.arguments);
  append_table("samples", recording.samples);
  write(text + "}\n");
}

std::string json_text(const Recording& recording, std::string_view more_keys) {
  std::string text;
  produce_json(recording, more_keys, [&](std::string_view piece) { text += piece; });
  return text;
}

void write_recording(std::string_view text, const OutputName& name) {
  if (is_compressed_name(name.path)) return write_atomically(name, zstd_pack(text));
  write_atomically(name, text);
}

bool is_recording_or_empty(int file) {
  constexpr std::size_t kPastFirstBlock = std::size_t{1} << 18;  // zstd unpacks only whole blocks.
  std::string start(kPastFirstBlock, '\0');
  if (::read(file, start.data(), start.size()) == 0) return true;
  return (is_zstd(start) ? zstd_peek(start, kSignature.size()) : start).starts_with(kSignature);
}

}  // namespace

std::string serialize(const Recording& recording) { return json_text(recording, ""); }

OutputName chosen_recording_name(std::string path) { return {std::move(path), is_recording_or_empty}; }

void check_replaceable(const std::string& path) {
  check_writable(path);
  std::error_code ignored;
  if (is_recording_name(path) || !std::filesystem::is_regular_file(path, ignored)) return;
  if (is_recording_or_empty(open_replaced(path).get())) return;
  throw Error(fmt::format("will not replace {}: it is not a recording", path),
              "-o names the recording to write, such as run.shot.");
}

void save(const Recording& recording, const OutputName& name) {
  if (is_compressed_name(name.path)) return write_recording(serialize(recording), name);
  write_in_pieces(name, [&](const PieceSink& write) { produce_json(recording, "", write); });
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
