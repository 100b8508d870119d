#include "stackshot/runtimes/script_arguments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <map>

#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

/// For all the values that wait to be saved.
constexpr std::size_t kMostKeptBytes = std::size_t{128} << 20;
constexpr std::uint32_t kNoValue = UINT32_MAX;

Address arguments_key(Address records_key) { return records_key | Address{1} << 62; }

void append_number(std::string& bytes, std::size_t number) {
  const auto word = static_cast<std::uint32_t>(number);
  bytes.append(reinterpret_cast<const char*>(&word), sizeof word);
}

/// A frame is known by its function's name and by how many frames of that name lie outside it. That holds
/// whatever is put between the frames, and where the innermost are left out.
using FrameKey = std::tuple<Language, std::string_view, std::uint32_t>;

class FrameKeys {
 public:
  /// Frames come from the outside in.
  FrameKey next(Language language, std::string_view name) {
    return {language, name, counts_[{language, name}]++};
  }

 private:
  std::map<std::pair<Language, std::string_view>, std::uint32_t> counts_;
};

struct FrameArguments {
  std::shared_ptr<const ScriptFunction> function;  // Owns the name in the key.
  std::vector<Argument> arguments;
};

/// Its bytes count until the last sample that holds it is dropped.
struct KeptArguments {
  static inline std::atomic<std::size_t> held;

  explicit KeptArguments(std::size_t size) : bytes(size) { held += bytes; }
  KeptArguments(const KeptArguments&) = delete;
  ~KeptArguments() { held -= bytes; }

  std::size_t bytes;
  std::map<FrameKey, FrameArguments> frames;
};

}  // namespace

std::string quoted_string(std::string_view bytes, char quote, bool is_whole) {
  constexpr std::string_view kSpecial = "\\\n\t\r", kEscapes = "\\ntr";
  constexpr std::size_t kLongestCharacter = 4;
  is_whole = is_whole && bytes.size() <= kLongestScriptString;
  std::string text(1, quote);
  for (std::string_view rest = bytes.substr(0, kLongestScriptString); !rest.empty();) {
    const Glyph glyph = first_glyph(rest);
    // The last few bytes may be part of a character.
    if (!is_whole && !glyph.is_printable && rest.size() < kLongestCharacter) break;
    if (const std::size_t special = kSpecial.find(rest[0]); special != std::string_view::npos) {
      text += {'\\', kEscapes[special]};
    } else {
      if (rest[0] == quote) text += '\\';
      text += printable(rest.substr(0, glyph.bytes));
    }
    rest.remove_prefix(glyph.bytes);
  }
  return fmt::format("{}{}{}", text, quote, is_whole ? "" : "...");
}

void leave_arguments(Snapshot& snapshot, Address key, const std::vector<Argument>& arguments) {
  if (arguments.empty()) return;
  std::string bytes;
  for (const Argument& argument : arguments) {
    append_number(bytes, argument.level);
    append_number(bytes, argument.name.size());
    bytes += argument.name;
    append_number(bytes, argument.value ? argument.value->size() : kNoValue);
    bytes += argument.value.value_or("");
  }
  snapshot.runtime_memory.push_back({arguments_key(key), std::move(bytes)});
}

std::vector<Argument> arguments_left(const Snapshot& snapshot, Address key) {
  const auto copy = std::ranges::find(snapshot.runtime_memory, arguments_key(key), &MemoryCopy::start);
  std::vector<Argument> arguments;
  if (copy == snapshot.runtime_memory.end()) return arguments;
  for (ByteReader reader(copy->bytes); !reader.rest().empty();) {
    Argument& argument = arguments.emplace_back();
    argument.level = reader.read<std::uint32_t>();
    argument.name = reader.take(reader.read<std::uint32_t>());
    if (const auto size = reader.read<std::uint32_t>(); size != kNoValue) argument.value = reader.take(size);
    argument.read_later = !snapshot.was_still();
  }
  return arguments;
}

void keep_script_arguments(const std::vector<ScriptFrame>& frames, std::vector<Argument> arguments,
                           Findings& findings, Remarks& remarks) {
  if (arguments.empty()) return;
  std::size_t bytes = 0;
  for (const Argument& one : arguments)
    bytes += sizeof(FrameArguments) + sizeof one + one.name.size() + (one.value ? one.value->size() : 0);
  if (KeptArguments::held + bytes > kMostKeptBytes) {
    remarks.notes.insert(
        fmt::format("Argument values filled their {} MiB, so later samples have none. Take fewer samples.",
                    kMostKeptBytes >> 20));
    return;
  }
  FrameKeys counter;
  std::vector<FrameKey> keys(frames.size());
  for (std::size_t index = frames.size(); index-- > 0;)
    keys[index] = counter.next(frames[index].function->language, frames[index].function->name);
  const auto kept = std::make_shared<KeptArguments>(bytes);
  for (Argument& argument : arguments) {
    FrameArguments& frame = kept->frames[keys.at(argument.level)];
    frame.function = frames[argument.level].function;
    frame.arguments.push_back(std::move(argument));
  }
  findings.details.emplace_back(std::shared_ptr<const KeptArguments>(kept));
}

std::vector<Argument> script_arguments_in(const Findings& findings, const Recording& recording,
                                          const Stack& stack) {
  std::vector<Argument> placed;
  for (const std::any& detail : findings.details) {
    const auto* kept = std::any_cast<std::shared_ptr<const KeptArguments>>(&detail);
    if (kept == nullptr) continue;
    FrameKeys counter;
    for (std::size_t level = stack.frames.size(); level-- > 0;) {
      const Function& function = recording.functions[recording.frames[stack.frames[level]].function];
      if (function.language == Language::native) continue;
      const auto frame = (*kept)->frames.find(counter.next(function.language, function.name));
      if (frame == (*kept)->frames.end()) continue;
      for (const Argument& argument : frame->second.arguments)
        placed.emplace_back(argument).level = static_cast<std::uint32_t>(level);
    }
  }
  return placed;
}

}  // namespace stackshot
