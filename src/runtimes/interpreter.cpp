#include "stackshot/runtimes/interpreter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "stackshot/knowledge/scripts.hpp"
#include "stackshot/support/files.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kMostScriptBytes = std::size_t{16} << 20;
constexpr Address kMostArguments = 64;
/// MAX_ARG_STRLEN, in execve(2), "Limits on size of arguments and environment".
constexpr std::size_t kLongestArgument = 32 * arch::kPageSize;

Descriptor open_as_process(const LoadedModule& module, const std::string& path) {
  for (const std::string& way : module.ways_to(path)) {
    if (Descriptor file = open_regular_file(way)) return file;
  }
  return {};
}

}  // namespace

bool may_be_inside(const Snapshot& snapshot, AddressRange code) {
  if (code.contains(snapshot.registers.pc())) return true;
  for (const MemoryCopy& stack : snapshot.stacks) {
    for (std::size_t at = -stack.start % sizeof(Address);
         const auto word = value_at<Address>(stack.bytes, at); at += sizeof(Address)) {
      if (code.contains(*word)) return true;
    }
  }
  return false;
}

std::optional<std::uint32_t> level_holding(const Walk& walk, const Snapshot& snapshot, Address address,
                                           std::uint32_t likely) {
  const auto count = static_cast<std::uint32_t>(walk.registers.size());
  if (count == 0 || snapshot.from(address).empty()) return std::nullopt;
  if (walk.stack.end == StackEnd::cut && address >= walk.registers.back().sp()) return count;
  for (std::uint32_t step = 0; step < count; ++step) {
    const std::uint32_t level = (likely + step) % count;
    // The step out of a signal handler's own stack spans memory that is no frame's.
    if (level + 1 < count && (level == 0 || walk.stack.frames[level + 1].is_call) &&
        AddressRange{walk.registers[level].sp(), walk.registers[level + 1].sp()}.contains(address))
      return level;
  }
  return std::nullopt;
}

std::shared_ptr<const ScriptFunction> ScriptFunctions::get(std::string_view name, const std::string& file,
                                                           std::uint32_t line) {
  if (known_.size() > 2 * size_after_sweep_) {
    std::erase_if(known_, [](const auto& entry) { return entry.second.expired(); });
    size_after_sweep_ = known_.size();
  }
  auto& known = known_[{std::string(name), file, line}];
  auto function = known.lock();
  if (!function)
    known = function =
        std::make_shared<ScriptFunction>(ScriptFunction{language_, std::string(name), file, line});
  return function;
}

void add_script_frames(RawStack& stack, std::vector<ScriptFrame> frames, ScriptFunctions& functions,
                       const std::shared_ptr<const LoadedModule>& interpreter,
                       const std::function<bool(std::size_t level)>& is_replaced) {
  if (frames.empty()) return;
  const auto cut = static_cast<std::uint32_t>(stack.frames.size());
  const auto beyond = std::ranges::find(frames, cut, &ScriptFrame::native_level);
  if (beyond != frames.end()) {
    frames.insert(beyond, {functions.get(kUnknownFrames), 0, cut});
    stack.modules.push_back(interpreter);
  }
  // Another interpreter's frames may be there already, as under reticulate or rpy2.
  std::ranges::move(frames, std::back_inserter(stack.scripts));
  std::ranges::stable_sort(stack.scripts, {}, &ScriptFrame::native_level);
  for (std::size_t level = 0; level < stack.frames.size(); ++level) {
    RawFrame& frame = stack.frames[level];
    if (frame.module == interpreter.get() && is_replaced(level)) frame.role = FrameRole::interpreter;
  }
}

// Their count and addresses are where the stack began (x86-64 psABI, "Initial Stack and Register State").
std::vector<std::string> command_line(const ProcessView& process) {
  const Address start = process.initial_sp();
  std::vector<std::string> arguments;
  std::string text(kLongestArgument, '\0');
  for (Address index = 1; index <= std::min(process.value<Address>(start).value_or(0), kMostArguments);
       ++index) {
    const Address address = process.value<Address>(start + index * sizeof(Address)).value_or(0);
    arguments.emplace_back(ByteReader({text.data(), process.read_some(address, text)}).c_string());
  }
  return arguments;
}

std::string resolve_path(const LoadedModule& interpreter, const std::string& folder,
                         const std::string& path) {
  if (path.starts_with('/')) return without_dots(path);
  const std::string joined = fmt::format("{}/{}", folder == "/" ? "" : folder, path);
  return folder.starts_with('/') && open_as_process(interpreter, joined) ? without_dots(joined) : path;
}

std::optional<std::string> read_script(const LoadedModule& interpreter, const std::string& path) {
  const Descriptor file = path.starts_with('/') ? open_as_process(interpreter, path) : Descriptor();
  return file ? read_all(file.get(), kMostScriptBytes) : std::nullopt;
}

std::string name_for_text(std::string_view kind, std::string_view text) {
  return fmt::format("<{} {:08x}>", kind, checksum(text));
}

}  // namespace stackshot
