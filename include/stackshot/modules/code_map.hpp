#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "stackshot/modules/module_finder.hpp"
#include "stackshot/process/remarks.hpp"
#include "stackshot/support/clock.hpp"

namespace stackshot {

inline constexpr const char* kJitPath = "[jit]";

/// One executable mapping, or the part of one that a JIT has named.
struct CodeRegion {
  Mapping mapping;
  PlacedModule placed;
  Time first_seen;
  Time last_seen;
  Time file_checked;
  std::optional<Time> trial_started;
  bool may_be_replaced = false;  // By a JIT that has been seen to free code.

  bool was_seen_around(Time moment) const { return first_seen <= moment && moment <= last_seen; }
};

class JitCode;

/// Which module lies where in one process, and since when that is known.
class CodeMap {
 public:
  CodeMap(const ProcessView& process, ModuleFinder& finder, Remarks& remarks)
      : process_(&process), finder_(&finder), remarks_(&remarks) {}

  /// Takes in mappings that were read between two times. Gives those of files that have gone, or nothing
  /// where no file has stayed, as after an exec.
  std::optional<std::vector<Mapping>> update(const std::vector<Mapping>& mappings, Time before, Time after);
  Time changed() const { return changed_; }

  /// Opens the region's module if it is not open, or if its file has changed before `moment`.
  std::shared_ptr<CodeRegion> region_at(Address address, Time moment, const std::vector<Mapping>& mappings);

 private:
  const ProcessView* process_;
  ModuleFinder* finder_;
  Remarks* remarks_;
  std::map<Address, std::shared_ptr<CodeRegion>> regions_by_end_;
  std::shared_ptr<JitCode> jit_;  // Made when a stack first enters code that has no file.
  bool is_jit_updated_ = false;
  Time changed_;
};

}  // namespace stackshot
