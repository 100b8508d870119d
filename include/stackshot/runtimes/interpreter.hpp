#pragma once

// What the readers of Python and R have in common. Each follows its interpreter's frames while the thread is
// still, leaves them in the snapshot as plain records, and names and places them after the release.

#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "stackshot/unwind/unwinder.hpp"

namespace stackshot {

/// Where a reader keeps its records in a snapshot: at an address that no process has, told apart from other
/// readers' by one of its runtime's.
inline Address records_key(Address in_runtime) { return in_runtime | Address{1} << 63; }

template <typename Record>
requires std::has_unique_object_representations_v<Record>
void leave_records(Snapshot& snapshot, Address key, const std::vector<Record>& records) {
  if (records.empty()) return;
  snapshot.runtime_memory.push_back(
      {key, {reinterpret_cast<const char*>(records.data()), records.size() * sizeof(Record)}});
}

template <typename Record>
std::vector<Record> records_left(const Snapshot& snapshot, Address key) {
  for (const MemoryCopy& copy : snapshot.runtime_memory) {
    if (copy.start != key) continue;
    std::vector<Record> records(copy.bytes.size() / sizeof(Record));
    std::memcpy(records.data(), copy.bytes.data(), copy.bytes.size());
    return records;
  }
  return {};
}

/// False only where the thread is in no call to this code. It spares such threads any reading.
bool may_be_inside(const Snapshot& snapshot, AddressRange code);

/// The native frame whose part of the stack holds an address, sought first from `likely` outwards. The number
/// of frames where it lies beyond a cut, and nothing where it is not on this stack.
std::optional<std::uint32_t> level_holding(const Walk& walk, const Snapshot& snapshot, Address address,
                                           std::uint32_t likely);

/// Makes equal functions one object.
class ScriptFunctions {
 public:
  explicit ScriptFunctions(Language language) : language_(language) {}

  std::shared_ptr<const ScriptFunction> get(std::string_view name, const std::string& file = {},
                                            std::uint32_t line = 0);

 private:
  Language language_;
  std::map<std::tuple<std::string, std::string, std::uint32_t>, std::weak_ptr<const ScriptFunction>> known_;
  std::size_t size_after_sweep_ = 0;
};

/// Puts script frames, innermost first, into a stack, and marks the native frames that they stand for.
void add_script_frames(RawStack& stack, std::vector<ScriptFrame> frames, ScriptFunctions& functions,
                       const std::shared_ptr<const LoadedModule>& interpreter,
                       const std::function<bool(std::size_t level)>& is_replaced);

/// The arguments that the process started with.
std::vector<std::string> command_line(const ProcessView& process);

/// The folder that the process was started in, if the shell that set $PWD did start it. Empty without that.
std::string folder_at_start(const ProcessView& process);

/// The absolute form of a path that counts from `folder`. A relative one stays where no file is there, since
/// the process may have changed its folder.
std::string resolve_path(const LoadedModule& interpreter, const std::string& folder, const std::string& path);

/// The text of a file, as the process sees it.
std::optional<std::string> read_script(const LoadedModule& interpreter, const std::string& path);

/// A name for source that has no file, such as "<console 1f0a77c2>". Different texts get different names.
std::string name_for_text(std::string_view kind, std::string_view text);

/// Keeps source that is in no file for the recording, and gives the file name for its functions: `name`, with
/// a number after it where another text has that.
std::string keep_source(Remarks& remarks, const std::string& name, std::string_view text);

}  // namespace stackshot
