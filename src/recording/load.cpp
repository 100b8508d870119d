#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <limits>
#include <nlohmann/json.hpp>

#include "stackshot/recording/file.hpp"
#include "stackshot/recording/partial.hpp"
#include "stackshot/recording/pending.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

using Parsed = nlohmann::json;

constexpr std::size_t kMostBytes = std::size_t{1} << 30;
constexpr int kMostNesting = 32;
constexpr double kMostSeconds = 1e12;
constexpr const char* kNameARecording = "Name a .shot file that `stackshot record` wrote.";
constexpr const char* kCopyAgain = "Copy it again from where it was made, or record again.";

struct Damage : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Checked before parsing, because the parser would spend memory on every level.
bool nests_too_deeply(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size() && depth <= kMostNesting; ++at) {
    const char character = text[at];
    if (character == '"') in_string = !in_string;
    if (in_string && character == '\\') ++at;
    if (!in_string && (character == '[' || character == '{')) ++depth;
    if (!in_string && (character == ']' || character == '}')) --depth;
  }
  return depth > kMostNesting;
}

template <typename Integer>
Integer whole(const Parsed& value) {
  if (!value.is_number_unsigned() || value.get<std::uint64_t>() > std::numeric_limits<Integer>::max()) {
    throw Damage("a whole number is out of range or of the wrong type");
  }
  return value.get<Integer>();
}

double seconds(const Parsed& value) {
  const auto number = value.get<double>();
  if (!(number >= 0 && number <= kMostSeconds)) throw Damage("a time is out of range");
  return number;
}

std::uint64_t address(const Parsed& value) {
  const std::string_view text = value.get_ref<const std::string&>();
  const auto number =
      text.starts_with("0x") ? parse_integer<std::uint64_t>(text.substr(2), 16) : std::nullopt;
  if (!number) throw Damage("an address is not in hex");
  return *number;
}

template <typename Entry>
Id index(const Parsed& value, const std::vector<Entry>& table) {
  const auto id = whole<Id>(value);
  if (id >= table.size()) throw Damage("it refers to an entry that is not there");
  return id;
}

template <typename Entry>
std::optional<Id> optional_index(const Parsed& value, const std::vector<Entry>& table) {
  return value.is_null() ? std::nullopt : std::optional(index(value, table));
}

template <typename Integer>
std::optional<Integer> optional_whole(const Parsed& value) {
  return value.is_null() ? std::nullopt : std::optional(whole<Integer>(value));
}

template <typename Enum>
Enum named(const Parsed& value, std::initializer_list<Enum> choices) {
  for (const Enum choice : choices) {
    if (value.get_ref<const std::string&>() == to_string(choice)) return choice;
  }
  throw Damage("it has an unknown word for a state, end, language or role");
}

const Parsed::array_t& list(const Parsed& value) { return value.get_ref<const Parsed::array_t&>(); }

// Each of these reads one row, given the tables that come before its own. What version 2 added may be
// absent.

void read(const Parsed& row, const Recording& /*before*/, std::string& text) { text = row; }

void read(const Parsed& row, const Recording& /*before*/, Window& window) {
  window = {.started = seconds(row.at("started")),
            .duration = seconds(row.at("duration")),
            .rate = seconds(row.at("rate")),
            .instants = whole<std::uint32_t>(row.at("instants")),
            .missed = whole<std::uint32_t>(row.at("missed")),
            .late = whole<std::uint32_t>(row.at("late")),
            .stops = whole<std::uint64_t>(row.at("stops")),
            .paused = seconds(row.at("paused")),
            .short_transfers = whole<std::uint32_t>(row.at("short_transfers")),
            .slowed = row.at("slowed"),
            .whole_run = row.at("whole_run"),
            .unseen = seconds(row.value("unseen", Parsed(0))),
            .throttled = seconds(row.value("throttled", Parsed(0))),
            .processors = whole<std::uint32_t>(row.value("processors", Parsed(0U)))};
  for (const auto& [call, stops] : row.value("disturbed", Parsed::object_t()))
    window.disturbed[call] = whole<std::uint32_t>(stops);
}

void read(const Parsed& row, const Recording& before, Process& process) {
  process.window = index(row.at("window"), before.windows);
  process.pid = whole<int>(row.at("pid"));
  process.parent_pid = whole<int>(row.at("parent_pid"));
  process.command = row.at("command");
  row.at("arguments").get_to(process.arguments);
  process.host = row.at("host");
  process.rank = optional_whole<int>(row.at("rank"));
  if (const Parsed exit = row.value("exit", Parsed()); !exit.is_null()) {
    process.exit = {optional_whole<int>(exit.at("status")), optional_whole<int>(exit.at("signal")),
                    exit.at("core"), whole<int>(exit.at("fatal_tid"))};
    if (process.exit->status.has_value() == process.exit->signal.has_value())
      throw Damage("its exit needs either a status or a signal");
  }
}

void read(const Parsed& row, const Recording& before, Thread& thread) {
  thread.process = index(row.at("process"), before.processes);
  thread.tid = whole<int>(row.at("tid"));
  thread.name = row.at("name");
  if (const Parsed usage = row.value("usage", Parsed()); !usage.is_null()) {
    thread.usage = {seconds(usage.at("user")), seconds(usage.at("kernel")), seconds(usage.at("queued")),
                    whole<std::uint64_t>(usage.at("page_faults"))};
  }
}

void read(const Parsed& row, const Recording& /*before*/, Module& module) {
  module.path = row.at("path");
  module.build_id = row.at("build_id");
  module.is_program = row.at("is_program");
  module.has_lines = row.at("has_lines");
}

void read(const Parsed& row, const Recording& /*before*/, SourceFile& file) {
  file.path = row.at("path");
  file.checksum = optional_whole<std::uint32_t>(row.at("checksum"));
  file.newer_than_program = row.at("newer_than_program");
  for (const Parsed& line : list(row.at("lines"))) file.lines[whole<std::uint32_t>(line.at(0))] = line.at(1);
}

void read(const Parsed& row, const Recording& before, Function& function) {
  function.name = row.at("name");
  function.symbol = row.at("symbol");
  function.module = index(row.at("module"), before.modules);
  function.address = address(row.at("address"));
  function.file = optional_index(row.at("file"), before.files);
  function.line = whole<std::uint32_t>(row.at("line"));
  function.language = named(row.value("language", Parsed("native")),
                            {Language::native, Language::python, Language::r, Language::stan});
}

void read(const Parsed& row, const Recording& before, Frame& frame) {
  frame = {.function = index(row.at(0), before.functions),
           .address = address(row.at(1)),
           .file = optional_index(row.at(2), before.files),
           .line = whole<std::uint32_t>(row.at(3)),
           .inlined = row.at(4),
           .is_call = row.at(5)};
  if (row.size() > 6)
    frame.role = named(row[6], {FrameRole::plain, FrameRole::interpreter, FrameRole::reverse});
  if (frame.file.has_value() != (frame.line != 0)) throw Damage("it has only one of file and line");
}

void read(const Parsed& row, const Recording& before, Stack& stack) {
  stack.end = named(row.at("end"), {StackEnd::complete, StackEnd::inferred, StackEnd::cut});
  stack.reason = row.at("reason");
  for (const Parsed& frame : list(row.at("frames"))) stack.frames.push_back(index(frame, before.frames));
  for (const Parsed& frame : row.value("candidates", Parsed::array_t()))
    stack.candidates.push_back(index(frame, before.frames));
}

void read(const Parsed& row, const Recording& /*before*/, Object& object) {
  object = {row.at("name"), optional_whole<std::uint64_t>(row.at("bytes"))};
}

void read(const Parsed& row, const Recording& /*before*/, std::vector<Argument>& arguments) {
  for (const Parsed& one : list(row)) {
    arguments.push_back(
        {.level = whole<std::uint32_t>(one.at(0)), .name = one.at(1), .read_later = one.at(3)});
    if (!one[2].is_null()) arguments.back().value = one[2].get<std::string>();
  }
  if (!std::ranges::is_sorted(arguments, {}, &Argument::level)) throw Damage("its levels are out of order");
}

void read(const Parsed& row, const Recording& before, Sample& sample) {
  sample = {.instant = whole<std::uint32_t>(row.at(0)),
            .time = seconds(row.at(1)),
            .weight = seconds(row.at(2)),
            .thread = index(row.at(3), before.threads),
            .stack = index(row.at(4), before.stacks),
            .state = named(row.at(5), {ThreadState::running, ThreadState::blocked, ThreadState::stopped}),
            .syscall = optional_index(row.at(6), before.syscalls)};
  if (row.size() > 10) {
    sample.object = optional_index(row[7], before.objects);
    sample.waits_for = optional_whole<int>(row[8]);
    sample.in_page_fault = row[9];
    sample.arguments = optional_index(row[10], before.arguments);
  }
  if (sample.arguments && !before.arguments[*sample.arguments].empty() &&
      before.arguments[*sample.arguments].back().level >= before.stacks[sample.stack].frames.size()) {
    throw Damage("it has arguments for a frame that is not there");
  }
  if (sample.weight < 1e-9) throw Damage("it has no weight");
  if (sample.instant >= before.windows[before.process_of(sample).window].instants) {
    throw Damage("its instant is outside its window");
  }
}

template <typename Entry>
void read_table(const Parsed& document, const char* name, Recording& recording, std::vector<Entry>& table) {
  if (!document.contains(name) || !document[name].is_array()) throw Damage(fmt::format("it has no {}", name));
  table.reserve(document[name].size());
  for (const Parsed& row : document[name]) {
    Entry entry;
    try {
      read(row, recording, entry);
    } catch (const Damage& damage) {
      throw Damage(fmt::format("in {}[{}], {}", name, table.size(), damage.what()));
    } catch (const Parsed::exception&) {
      throw Damage(fmt::format("in {}[{}], a field is missing or of the wrong type", name, table.size()));
    }
    table.push_back(std::move(entry));
  }
}

Recording read_tables(const Parsed& document, int version) {
  Recording recording;
  read_table(document, "notes", recording, recording.notes);
  read_table(document, "windows", recording, recording.windows);
  read_table(document, "processes", recording, recording.processes);
  read_table(document, "threads", recording, recording.threads);
  read_table(document, "modules", recording, recording.modules);
  read_table(document, "files", recording, recording.files);
  read_table(document, "functions", recording, recording.functions);
  read_table(document, "frames", recording, recording.frames);
  read_table(document, "stacks", recording, recording.stacks);
  read_table(document, "syscalls", recording, recording.syscalls);
  if (version >= 2) {
    read_table(document, "objects", recording, recording.objects);
    read_table(document, "arguments", recording, recording.arguments);
  }
  read_table(document, "samples", recording, recording.samples);
  if (recording.windows.empty()) throw Damage("it has no window");
  return recording;
}

Error unreadable(const std::string& origin, const std::string& cause, const std::string& remedy) {
  return {fmt::format("cannot read {}: {}", origin, cause), remedy};
}

bool has_newer_partial(const std::string& path) {
  std::error_code absent;
  return std::filesystem::last_write_time(partial_name(path), absent) >
         std::filesystem::last_write_time(path, absent);
}

Parsed parse_document(std::string_view text, const std::string& origin) {
  if (trim(text).empty()) throw unreadable(origin, "the file is empty", kCopyAgain);
  if (nests_too_deeply(text)) {
    throw unreadable(
        origin, fmt::format("it is nested more than {} levels deep, so it is not a recording", kMostNesting),
        kNameARecording);
  }
  try {
    return Parsed::parse(text);
  } catch (const Parsed::parse_error& error) {
    if (error.byte > text.size()) throw unreadable(origin, "the file is cut short", kCopyAgain);
    if (text.substr(0, 100).find("\"stackshot\"") == std::string_view::npos) return {};
    throw unreadable(origin, fmt::format("it is damaged at byte {}", error.byte), kCopyAgain);
  } catch (const Parsed::out_of_range&) {
    throw unreadable(origin, "it is damaged: a number is out of range", kCopyAgain);
  }
}

}  // namespace

Recording parse_recording(std::string_view text, const std::string& origin) {
  const Parsed document = parse_document(text, origin);
  if (!document.contains("format") || document["format"] != "stackshot") {
    throw unreadable(origin, "it is not a stackshot recording", kNameARecording);
  }
  try {
    const int version = whole<int>(document.value("version", Parsed()));
    if (version == 0) throw Damage("there is no format version 0");
    if (version > kFormatVersion) {
      throw unreadable(origin,
                       fmt::format("a newer stackshot wrote it (format version {}; this one reads up to {})",
                                   version, kFormatVersion),
                       "Upgrade stackshot to read it.");
    }
    return read_tables(document, version);
  } catch (const Damage& damage) {
    throw unreadable(origin, fmt::format("it is damaged: {}", damage.what()), kCopyAgain);
  }
}

Recording load(const std::string& path) {
  const bool is_awaited = !wait_until_saved(path);
  if (is_awaited && ::access(path.c_str(), F_OK) != 0) {
    throw unreadable(path, "its sampler has yet to close a window",
                     "Send the sampler SIGUSR1 to open one, and SIGUSR2 to close it.");
  }
  if (const auto text = read_file(path, kMostBytes)) {
    Recording recording = parse_recording(*text, path);
    if (has_newer_partial(path)) {
      tell(fmt::format("{} is from an earlier run: a later one, killed or still running, has left {}", path,
                       partial_name(path)));
    } else if (is_awaited && std::ranges::count(recording.notes, kPartialNote) == 0) {
      tell(fmt::format(
          "{} is from an earlier run: a sampler has yet to close the window that will replace it", path));
    }
    return recording;
  }
  if (errno == EFBIG) throw unreadable(path, "it is larger than the limit of 1 GiB", kNameARecording);
  throw unreadable(path, system_message(errno),
                   errno == EACCES ? "Ask its owner for read permission." : kNameARecording);
}

}  // namespace stackshot
