#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "stackshot/runtimes/bulk_reader.hpp"
#include "stackshot/runtimes/python/layout.hpp"
#include "stackshot/unwind/raw_stack.hpp"

namespace stackshot::python {

/// What we need of a code object.
struct Code {
  std::string name;
  std::string file;
  std::uint32_t first_line = 0;
  std::string line_table;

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
    std::shared_ptr<const ScriptFunction> function;  // For the table's user to fill in.
  };
  struct Sighting {
    std::uint32_t id = 0;  // 0 where there is no code.
    bool needs_check = false;
  };

  CodeTable(const Layout& layout, Address code_type) : layout_(layout), code_type_(code_type) {}

  Sighting sight(BulkReader& memory, Address address);
  /// Whether the address still holds this code.
  bool check(BulkReader& memory, Address address, std::uint32_t id);
  Entry* find(std::uint32_t id);
  /// Bounds what a program that keeps making code costs us.
  void forget_if_large();

 private:
  struct History {
    std::uint32_t id = 0;
    int sightings = 0;
    bool has_changed = false;
    std::uint64_t pass = 0;
    Sighting last;
  };

  Sighting sight_afresh(BulkReader& memory, Address address, History& history);
  std::optional<Code> read(BulkReader& memory, Address address) const;

  Layout layout_;
  Address code_type_;
  std::unordered_map<Address, History> histories_;
  std::map<Code, std::uint32_t> ids_;
  std::unordered_map<std::uint32_t, Entry> entries_;
  std::uint32_t last_id_ = 0;
};

}  // namespace stackshot::python
