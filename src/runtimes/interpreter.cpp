#include "stackshot/runtimes/interpreter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <iterator>

#include "stackshot/knowledge/scripts.hpp"
#include "stackshot/support/files.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kMostScriptBytes = std::size_t{16} << 20;
constexpr Address kMostArguments = 64;
/// MAX_ARG_STRLEN, in execve(2), "Limits on size of arguments and environment".
constexpr std::size_t kLongestArgument = 32 * arch::kPageSize;

}  // namespace

bool may_be_inside(const Snapshot& snapshot, AddressRange code) {
  const auto is_inside = [&](Address address) { return code.contains(arch::without_signature(address)); };
  if (is_inside(snapshot.registers.pc())) return true;
  if (arch::kHasLinkRegister && is_inside(snapshot.registers.get(arch::kReturnRegister).value_or(0)))
    return true;
  for (const MemoryCopy& stack : snapshot.stacks) {
    for (std::size_t at = -stack.start % sizeof(Address);
         const auto word = value_at<Address>(stack.bytes, at); at += sizeof(Address)) {
      if (is_inside(*word)) return true;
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

// The environment's list follows that of the arguments.
std::string folder_at_start(const ProcessView& process) {
  constexpr std::string_view kVariable = "PWD=";
  constexpr Address kMostVariables = 4096;
  const Address start = process.initial_sp();
  const Address list = start + (process.value<Address>(start).value_or(0) + 2) * sizeof(Address);
  for (Address index = 0; index < kMostVariables; ++index) {
    const Address address = process.value<Address>(list + index * sizeof(Address)).value_or(0);
    if (address == 0) break;
    if (process.memory(address, kVariable.size()) != kVariable) continue;
    std::string path(PATH_MAX, '\0');
    return std::string(
        ByteReader({path.data(), process.read_some(address + kVariable.size(), path)}).c_string());
  }
  return {};
}

std::string resolve_path(const LoadedModule& interpreter, const std::string& folder,
                         const std::string& path) {
  if (path.starts_with('/')) return interpreter.door.without_dots(path);
  const std::string joined = fmt::format("{}/{}", folder == "/" ? "" : folder, path);
  return folder.starts_with('/') && interpreter.door.exists(joined) ? interpreter.door.without_dots(joined)
                                                                    : path;
}

std::optional<std::string> read_script(const LoadedModule& interpreter, const std::string& path) {
  return interpreter.door.read(path, kMostScriptBytes);
}

std::string name_for_text(std::string_view kind, std::string_view text) {
  return fmt::format("<{} {:08x}>", kind, checksum(text));
}

std::string keep_source(Remarks& remarks, const std::string& name, std::string_view text) {
  for (int number = 1;; ++number) {
    const auto kept =
        remarks.sources.try_emplace(number == 1 ? name : fmt::format("{} ({})", name, number), text).first;
    if (kept->second == text) return kept->first;
  }
}

}  // namespace stackshot
