#pragma once

#include <array>
#include <optional>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "stackshot/runtimes/r/objects.hpp"

namespace stackshot::r {

/// A source reference (R's help page "srcfile").
struct Span {
  Address source = 0;  // Its srcfile, and then the number that Naming gives that. 0 where there is none.
  std::array<std::int32_t, 2> first{};  // A line, and a byte within it.
  std::array<std::int32_t, 2> last{};

  explicit operator bool() const { return source != 0; }
  std::uint32_t line() const { return static_cast<std::uint32_t>(first[0]); }
  bool holds(const Span& other) const {
    return source != 0 && source == other.source && first <= other.first && other.last <= last;
  }
};

Span span_of(Heap& heap, const Object& srcref);

/// What the evaluator is doing, as R's globals say it now and as each context has saved it.
struct Position {
  Address srcref = 0;  // A symbol while bytecode runs.
  Address bytecode = 0;
  Address counter = 0;                // Where the program counter is kept,
  std::int64_t relative_counter = 0;  // unless this has its value, as from R 4.4.
};

/// Turns positions into source references and instructions.
class Locator {
 public:
  /// R does not export R_BCbody, R_BCpc and R_PendingPromises. They are among `candidates`.
  Locator(BulkReader& memory, Heap& heap, Address srcref_variable, std::vector<Address> candidates)
      : memory_(&memory),
        heap_(&heap),
        srcref_variable_(srcref_variable),
        candidates_(std::move(candidates)) {}

  Position now();
  Span span_at(const Position& position);
  /// Nothing unless bytecode runs.
  std::optional<Address> instruction_at(const Position& position);
  /// R_PendingPromises, given what it was when the innermost context began.
  Address pending_promises(Address saved);

 private:
  std::optional<Address> instruction_at(const Object& bytecode, Address counter);
  void identify_variables();
  bool leads_to(Address pending, Address saved);

  BulkReader* memory_;
  Heap* heap_;
  Address srcref_variable_;
  std::vector<Address> candidates_;
  Address bytecode_variable_ = 0;
  Address counter_variable_ = 0;
  Address promises_variable_ = 0;
  std::set<std::tuple<Address, Address, Address>> without_source_;  // Bytecode, with its code and constants.
};

}  // namespace stackshot::r
