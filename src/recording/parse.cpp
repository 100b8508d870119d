// From a file's bytes to its tables, with every index and range checked.

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "reader.hpp"
#include "stackshot/recording/file.hpp"
#include "stackshot/support/text.hpp"
#include "stackshot/support/zstd.hpp"

namespace stackshot {
namespace {

using Parsed = simdjson::dom::element;

constexpr double kMostSeconds = 1e12;

struct Damage : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <typename Integer>
Integer whole(Parsed value) {
  std::uint64_t number = 0;
  if (value.get(number) != simdjson::SUCCESS || number > std::numeric_limits<Integer>::max())
    throw Damage("a whole number is out of range or of the wrong type");
  return static_cast<Integer>(number);
}

double seconds(Parsed value) {
  const double number = value.get_double();
  if (!(number >= 0 && number <= kMostSeconds)) throw Damage("a time is out of range");
  return number;
}

std::string_view text_in(Parsed value) { return value.get_string(); }
bool flag(Parsed value) { return value.get_bool(); }
simdjson::dom::array list(Parsed value) { return value.get_array(); }

std::uint64_t address(Parsed value) {
  const std::string_view text = text_in(value);
  const auto number =
      text.starts_with("0x") ? parse_integer<std::uint64_t>(text.substr(2), 16) : std::nullopt;
  if (!number) throw Damage("an address is not in hex");
  return *number;
}

template <typename Entry>
Id index(Parsed value, const std::vector<Entry>& table) {
  const auto id = whole<Id>(value);
  if (id >= table.size()) throw Damage("it refers to an entry that is not there");
  return id;
}

template <typename Entry>
std::optional<Id> optional_index(Parsed value, const std::vector<Entry>& table) {
  return value.is_null() ? std::nullopt : std::optional(index(value, table));
}

template <typename Entry>
void append_indexes(Parsed value, const std::vector<Entry>& table, std::vector<Id>& ids) {
  ids.reserve(list(value).size());
  for (const Parsed one : list(value)) ids.push_back(index(one, table));
}

template <typename Integer>
std::optional<Integer> optional_whole(Parsed value) {
  return value.is_null() ? std::nullopt : std::optional(whole<Integer>(value));
}

template <typename Enum>
Enum named(Parsed value, std::initializer_list<Enum> choices) {
  for (const Enum choice : choices) {
    if (text_in(value) == to_string(choice)) return choice;
  }
  throw Damage("it has an unknown word for a state, end, language or role");
}

/// Nothing where the key is absent or null.
std::optional<Parsed> given(Parsed row, std::string_view key) {
  Parsed value;
  if (row[key].get(value) != simdjson::SUCCESS || value.is_null()) return std::nullopt;
  return value;
}

/// A row that is a list, read from left to right.
class Columns {
 public:
  explicit Columns(Parsed row) : next_(list(row).begin()), left_(list(row).size()) {}

  std::size_t left() const { return left_; }
  Parsed next() {
    if (left_-- == 0) throw simdjson::simdjson_error(simdjson::INDEX_OUT_OF_BOUNDS);
    return *next_++;
  }

 private:
  simdjson::dom::array::iterator next_;
  std::size_t left_;
};

// Each of these reads one row over all that its entry held, given the tables that come before its own. What
// version 2 added may be absent.

void read(Parsed row, const Recording& /*before*/, std::string& text) { text = text_in(row); }

void read(Parsed row, const Recording& /*before*/, Window& window) {
  window = {.started = seconds(row["started"]),
            .duration = seconds(row["duration"]),
            .rate = seconds(row["rate"]),
            .instants = whole<std::uint32_t>(row["instants"]),
            .missed = whole<std::uint32_t>(row["missed"]),
            .late = whole<std::uint32_t>(row["late"]),
            .stops = whole<std::uint64_t>(row["stops"]),
            .paused = seconds(row["paused"]),
            .short_transfers = whole<std::uint32_t>(row["short_transfers"]),
            .slowed = flag(row["slowed"]),
            .whole_run = flag(row["whole_run"])};
  if (const auto unseen = given(row, "unseen")) window.unseen = seconds(*unseen);
  if (const auto throttled = given(row, "throttled")) window.throttled = seconds(*throttled);
  if (const auto processors = given(row, "processors")) window.processors = whole<std::uint32_t>(*processors);
  if (const auto bracketed = given(row, "bracketed")) window.bracketed = flag(*bracketed);
  if (const auto idle = given(row, "idle_processors")) window.idle_processors = text_in(*idle);
  if (const auto unit = given(row, "vector_unit")) window.vector_unit = text_in(*unit);
  if (const auto swapped = given(row, "swapped_in")) window.swapped_in = whole<std::uint64_t>(*swapped);
  if (const auto disturbed = given(row, "disturbed")) {
    for (const auto [call, stops] : simdjson::dom::object(*disturbed))
      window.disturbed[std::string(call)] = whole<std::uint32_t>(stops);
  }
}

void read_memory(Parsed rows, const Window& window, std::vector<Resident>& memory) {
  for (const Parsed row : list(rows)) {
    Columns columns(row);
    Resident resident{whole<std::uint32_t>(columns.next()), whole<std::uint64_t>(columns.next())};
    if (resident.instant >= window.instants || (!memory.empty() && resident.instant <= memory.back().instant))
      throw Damage("its memory's instants are out of order or outside its window");
    while (columns.left() > 0) {
      Columns thread(columns.next());
      const int tid = whole<int>(thread.next());
      resident.faults[tid] = whole<std::uint64_t>(thread.next());
    }
    memory.push_back(std::move(resident));
  }
}

void read(Parsed row, const Recording& before, Process& process) {
  process = {};
  process.window = index(row["window"], before.windows);
  process.pid = whole<int>(row["pid"]);
  process.parent_pid = whole<int>(row["parent_pid"]);
  process.command = text_in(row["command"]);
  for (const Parsed word : list(row["arguments"])) process.arguments.emplace_back(text_in(word));
  if (const auto screened = given(row, "screened")) process.is_screened = bool(*screened);
  process.host = text_in(row["host"]);
  process.rank = optional_whole<int>(row["rank"]);
  if (const auto peak = given(row, "peak_memory")) process.peak_memory = whole<std::uint64_t>(*peak);
  if (const auto swapped = given(row, "swapped")) process.swapped = whole<std::uint64_t>(*swapped);
  if (const auto binders = given(row, "bound_by")) {
    for (const Parsed binder : list(*binders)) process.bound_by.emplace_back(text_in(binder));
  }
  if (const auto memory = given(row, "memory"))
    read_memory(*memory, before.windows[process.window], process.memory);
  if (const auto exit = given(row, "exit")) {
    process.exit = {optional_whole<int>((*exit)["status"]), optional_whole<int>((*exit)["signal"]),
                    std::string(text_in((*exit)["core"])), whole<int>((*exit)["fatal_tid"])};
    if (process.exit->status.has_value() == process.exit->signal.has_value())
      throw Damage("its exit needs either a status or a signal");
  }
}

void read(Parsed row, const Recording& before, Thread& thread) {
  thread = {};
  thread.process = index(row["process"], before.processes);
  thread.tid = whole<int>(row["tid"]);
  thread.name = text_in(row["name"]);
  if (const auto processors = given(row, "processors")) thread.processors = text_in(*processors);
  if (const auto usage = given(row, "usage")) {
    thread.usage = {seconds((*usage)["user"]), seconds((*usage)["kernel"]), seconds((*usage)["queued"]),
                    whole<std::uint64_t>((*usage)["page_faults"])};
  }
}

void read(Parsed row, const Recording& /*before*/, Module& module) {
  module.path = text_in(row["path"]);
  module.build_id = text_in(row["build_id"]);
  module.is_program = flag(row["is_program"]);
  module.has_lines = flag(row["has_lines"]);
  module.code.clear();
  if (const auto code = given(row, "code")) {
    for (const Parsed place : list(*code)) {
      Columns columns(place);
      CodeTraits& facts = module.code[address(columns.next())];
      facts = {whole<std::uint32_t>(columns.next()), std::string(text_in(columns.next()))};
    }
  }
}

void read(Parsed row, KnownLines& known_lines, SourceFile& file) {
  file.path = text_in(row["path"]);
  file.checksum = optional_whole<std::uint32_t>(row["checksum"]);
  file.newer_than_program = flag(row["newer_than_program"]);
  file.lines.clear();
  const std::vector<bool>& is_known = known_lines.of(file);
  for (const Parsed line : list(row["lines"])) {
    Columns columns(line);
    const auto number = whole<std::uint32_t>(columns.next());
    const std::string_view text = text_in(columns.next());
    if (number >= is_known.size() || !is_known[number])
      file.lines.emplace_hint(file.lines.end(), number, text);
  }
}

void read(Parsed row, const Recording& before, Function& function) {
  function.name = text_in(row["name"]);
  function.symbol = text_in(row["symbol"]);
  function.module = index(row["module"], before.modules);
  function.address = address(row["address"]);
  function.file = optional_index(row["file"], before.files);
  function.line = whole<std::uint32_t>(row["line"]);
  function.language = Language::native;
  if (const auto language = given(row, "language"))
    function.language = named(*language, {Language::native, Language::python, Language::r, Language::stan});
}

void read(Parsed row, const Recording& before, Frame& frame) {
  Columns columns(row);
  frame = {};
  frame.function = index(columns.next(), before.functions);
  frame.address = address(columns.next());
  frame.file = optional_index(columns.next(), before.files);
  frame.line = whole<std::uint32_t>(columns.next());
  frame.inlined = flag(columns.next());
  frame.is_call = flag(columns.next());
  if (columns.left() > 0)
    frame.role = named(columns.next(), {FrameRole::plain, FrameRole::interpreter, FrameRole::reverse});
  if (frame.file.has_value() != (frame.line != 0)) throw Damage("it has only one of file and line");
}

void read(Parsed row, const Recording& before, Stack& stack) {
  stack.end = named(row["end"], {StackEnd::complete, StackEnd::inferred, StackEnd::cut});
  stack.reason = text_in(row["reason"]);
  stack.frames.clear();
  stack.candidates.clear();
  append_indexes(row["frames"], before.frames, stack.frames);
  if (const auto candidates = given(row, "candidates"))
    append_indexes(*candidates, before.frames, stack.candidates);
}

void read(Parsed row, const Recording& /*before*/, Object& object) {
  object.name = text_in(row["name"]);
  object.bytes = optional_whole<std::uint64_t>(row["bytes"]);
}

void read(Parsed row, const Recording& /*before*/, std::vector<Argument>& arguments) {
  arguments.clear();
  for (const Parsed one : list(row)) {
    Columns columns(one);
    Argument& argument = arguments.emplace_back();
    argument.level = whole<std::uint32_t>(columns.next());
    argument.name = text_in(columns.next());
    if (const Parsed value = columns.next(); !value.is_null()) argument.value = text_in(value);
    argument.read_later = flag(columns.next());
  }
  if (!std::ranges::is_sorted(arguments, {}, &Argument::level)) throw Damage("its levels are out of order");
}

void read(Parsed row, const Recording& before, Sample& sample) {
  Columns columns(row);
  sample = {};
  sample.instant = whole<std::uint32_t>(columns.next());
  sample.time = seconds(columns.next());
  sample.weight = seconds(columns.next());
  sample.thread = index(columns.next(), before.threads);
  sample.stack = index(columns.next(), before.stacks);
  sample.state = named(columns.next(), {ThreadState::running, ThreadState::blocked, ThreadState::stopped});
  sample.syscall = optional_index(columns.next(), before.syscalls);
  if (columns.left() >= 4) {
    sample.object = optional_index(columns.next(), before.objects);
    sample.waits_for = optional_whole<int>(columns.next());
    sample.in_page_fault = flag(columns.next());
    sample.arguments = optional_index(columns.next(), before.arguments);
  }
  if (columns.left() > 0) sample.new_frames = whole<std::uint32_t>(columns.next());
  if (sample.new_frames > before.stacks[sample.stack].frames.size())
    throw Damage("it has more new frames than frames");
  if (sample.arguments && !before.arguments[*sample.arguments].empty() &&
      before.arguments[*sample.arguments].back().level >= before.stacks[sample.stack].frames.size()) {
    throw Damage("it has arguments for a frame that is not there");
  }
  if (sample.weight < 1e-9) throw Damage("it has no weight");
  if (sample.instant >= before.windows[before.process_of(sample).window].instants) {
    throw Damage("its instant is outside its window");
  }
}

/// Flattened, since the calls to read a value cost more than the reading.
template <typename Context, typename Entry>
[[gnu::flatten]] void read_table(Parsed document, const char* name, Context& context,
                                 std::vector<Entry>& table) {
  simdjson::dom::array rows;
  if (document[name].get(rows) != simdjson::SUCCESS) throw Damage(fmt::format("it has no {}", name));
  table.reserve(rows.size());
  std::size_t count = 0;
  try {
    for (const Parsed row : rows) {
      read(row, context, count < table.size() ? table[count] : table.emplace_back());
      ++count;
    }
  } catch (const Damage& damage) {
    throw Damage(fmt::format("in {}[{}], {}", name, count, damage.what()));
  } catch (const simdjson::simdjson_error&) {
    throw Damage(fmt::format("in {}[{}], a field is missing or of the wrong type", name, count));
  }
  table.resize(count);
}

void read_tables(Parsed document, int version, KnownLines& known_lines, Merged& merged) {
  Recording& recording = merged.recording;
  read_table(document, "notes", recording, recording.notes);
  read_table(document, "windows", recording, recording.windows);
  read_table(document, "processes", recording, recording.processes);
  read_table(document, "threads", recording, recording.threads);
  read_table(document, "modules", recording, recording.modules);
  read_table(document, "files", known_lines, recording.files);
  read_table(document, "functions", recording, recording.functions);
  read_table(document, "frames", recording, recording.frames);
  read_table(document, "stacks", recording, recording.stacks);
  read_table(document, "syscalls", recording, recording.syscalls);
  recording.objects.clear();
  recording.arguments.clear();
  if (version >= 2) {
    read_table(document, "objects", recording, recording.objects);
    read_table(document, "arguments", recording, recording.arguments);
  }
  read_table(document, "samples", recording, recording.samples);
  recording.users.clear();
  if (const auto users = given(document, "users")) {
    for (const Parsed user : list(*users)) recording.users.insert(whole<std::uint32_t>(user));
  }
  if (recording.windows.empty()) throw Damage("it has no window");
  const auto count = [&](std::string_view key, std::size_t otherwise) -> std::size_t {
    const auto value = given(document, key);
    return value ? whole<std::uint32_t>(*value) : otherwise;
  };
  merged.files = count("merged_files", 1);
  merged.unreadable = count("unreadable_files", 0);
  if (merged.unreadable >= merged.files) throw Damage("it was merged from no file");
}

void unpack(std::string_view bytes, const std::string& origin, std::string& text) try {
  zstd_unpack(bytes, kMostBytes, text);
} catch (const ZstdFault& fault) {
  if (fault.kind() == ZstdFault::Kind::too_large)
    throw unreadable(origin, "it unpacks to more than the limit of 1 GiB", kNameARecording);
  throw unreadable(origin,
                   fault.kind() == ZstdFault::Kind::cut_short
                       ? "the file is cut short"
                       : fmt::format("its compression is damaged (zstd: {})", fault.what()),
                   kCopyAgain);
}

}  // namespace

void KnownLines::add(const std::vector<SourceFile>& files) {
  constexpr std::uint32_t kLastRemembered = 100'000;  // A damaged number must not cost memory.
  for (const SourceFile& file : files) {
    if (file.lines.empty()) continue;
    std::vector<bool>& is_known = lines_[file.path][file.checksum];
    for (const auto& [number, text] : file.lines) {
      if (number > kLastRemembered) break;
      if (number >= is_known.size()) is_known.resize(number + 1);
      is_known[number] = true;
    }
  }
}

Parsed RecordingReader::parse_json(const std::string& origin) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text_.starts_with(kByteOrderMark)) text_.replace(0, kByteOrderMark.size(), kByteOrderMark.size(), ' ');
  if (text_.size() > parser_.capacity() &&
      parser_.allocate(text_.size(), kMostNesting + 1) != simdjson::SUCCESS)
    throw std::bad_alloc();
  // The parser reads past the end, and would otherwise keep a copy with room for that.
  const std::size_t size = text_.size();
  text_.append(simdjson::SIMDJSON_PADDING, ' ');
  Parsed document;
  const simdjson::error_code error = parser_.parse(text_.data(), size, false).get(document);
  if (error == simdjson::MEMALLOC) throw std::bad_alloc();
  if (error != simdjson::SUCCESS) throw diagnose({text_.data(), size}, origin);
  // The document has its own copy of each string.
  constexpr std::size_t kMostKeptBytes = std::size_t{1} << 24;
  if (size > kMostKeptBytes) std::string().swap(text_);
  return document;
}

Merged& RecordingReader::parse(std::string bytes, const std::string& origin) {
  if (is_zstd(bytes)) {
    unpack(bytes, origin, text_);
  } else {
    text_ = std::move(bytes);
  }
  const Parsed document = parse_json(origin);
  std::string_view format;
  if (document["format"].get(format) != simdjson::SUCCESS || format != "stackshot")
    throw unreadable(origin, "it is not a stackshot recording", kNameARecording);
  try {
    const auto stated = given(document, "version");
    if (!stated) throw Damage("it has no format version");
    const int version = whole<int>(*stated);
    if (version == 0) throw Damage("there is no format version 0");
    if (version > kFormatVersion) {
      throw unreadable(origin,
                       fmt::format("a newer stackshot wrote it (format version {}; this one reads up to {})",
                                   version, kFormatVersion),
                       "Upgrade stackshot to read it.");
    }
    read_tables(document, version, known_lines_, result_);
    known_lines_.add(result_.recording.files);
    return result_;
  } catch (const Damage& damage) {
    throw unreadable(origin, fmt::format("it is damaged: {}", damage.what()), kCopyAgain);
  }
}

Recording parse_recording(std::string_view text, const std::string& origin) {
  return std::move(RecordingReader().parse(std::string(text), origin)).for_reading();
}

}  // namespace stackshot
