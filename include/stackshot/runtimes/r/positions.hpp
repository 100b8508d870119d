#pragma once

#include <optional>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "stackshot/runtimes/r/objects.hpp"

namespace stackshot::r {

/// A source reference (R's help page "srcfile").
struct Span {
  Address source = 0;                           // Its srcfile.
  std::pair<std::int32_t, std::int32_t> first;  // A line, and a byte within it.
  std::pair<std::int32_t, std::int32_t> last;

  bool holds(const Span& other) const {
    return source == other.source && first <= other.first && other.last <= last;
  }
};

std::optional<Span> span_of(Heap& heap, const Object& srcref);

/// What the evaluator is doing, as R's globals say it now and as each context has saved it.
struct Position {
  Address srcref = 0;  // A symbol while bytecode runs.
  Address bytecode = 0;
  Address counter = 0;                // Where the program counter is kept,
  std::int64_t relative_counter = 0;  // unless this has its value, as from R 4.4.
};

/// Turns positions into source references.
class Locator {
 public:
  /// R does not export R_BCbody and R_BCpc. They are among `candidates`.
  Locator(BulkReader& memory, Heap& heap, Address srcref_variable, std::vector<Address> candidates)
      : memory_(&memory),
        heap_(&heap),
        srcref_variable_(srcref_variable),
        candidates_(std::move(candidates)) {}

  Position now();
  std::optional<Span> span_at(const Position& position);

 private:
  std::optional<Address> instruction_at(const Object& bytecode, Address counter);
  void identify_variables();

  BulkReader* memory_;
  Heap* heap_;
  Address srcref_variable_;
  std::vector<Address> candidates_;
  Address bytecode_variable_ = 0;
  Address counter_variable_ = 0;
  std::set<std::tuple<Address, Address, Address>> without_source_;  // Bytecode, with its code and constants.
};

}  // namespace stackshot::r
