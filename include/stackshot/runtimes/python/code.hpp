#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "stackshot/runtimes/python/objects.hpp"
#include "stackshot/unwind/raw_stack.hpp"

namespace stackshot::python {

/// What we need of a code object.
struct Code {
  std::string name;
  std::string file;
  std::uint32_t first_line = 0;
  std::string line_table;
  std::uint32_t slot_count = 0;
  std::uint32_t stack_size = 0;

  auto operator<=>(const Code&) const = default;
};

/// The line of the instruction so many bytes into the bytecode. One that the compiler has added counts as the
/// line before it.
std::uint32_t line_at(const Code& code, Address minor, std::int64_t offset);

/// Tells which code is at an address. Python frees code and uses the address again, so code is read while the
/// thread is still. That is slow, so code that has long stayed the same is only checked after the release.
class CodeTable {
 public:
  struct Entry {
    Code code;
    Address address = 0;  // Where it was last read.
    bool is_library = false;

    // For the table's user to fill in.
    std::shared_ptr<const ScriptFunction> function;
    std::uint32_t lines_before = 0;  // Those of its file that Python did not count.
    bool wants_marks = false;
    std::int32_t offset_outside_loops = -1;  // The last instruction that was found to be in no loop.
  };
  struct Sighting {
    std::uint32_t id = 0;  // 0 where there is no code.
    Entry* entry = nullptr;
    bool needs_check = false;
  };

  /// The objects outlive this.
  CodeTable(const Objects& objects, Address code_type);

  Sighting sight(Address address);
  /// Whether the address still holds this code.
  bool check(Address address, std::uint32_t id);
  Entry* find(std::uint32_t id);
  /// Bounds what a program that keeps making code costs us.
  void forget_if_large();

 private:
  struct History {
    Sighting known;
    int sightings = 0;
    bool has_changed = false;
    std::uint64_t pass = 0;
    Sighting last;
  };

  Sighting sight_afresh(Address address, History& history);
  std::optional<Code> read(Address address) const;

  const Objects* objects_;
  Address code_type_;
  std::unordered_map<Address, History> histories_;
  std::map<Code, std::uint32_t> ids_;
  std::unordered_map<std::uint32_t, Entry> entries_;
  std::uint32_t last_id_ = 0;
};

}  // namespace stackshot::python
