#pragma once

#include <map>
#include <optional>
#include <set>

#include "stackshot/modules/jit/perf_map.hpp"
#include "stackshot/modules/jit/registered_objects.hpp"

namespace stackshot {

/// What one process says about the code that it has made.
class JitCode {
 public:
  JitCode(const ProcessView& process, ModuleFinder& finder, Remarks& remarks)
      : process_(&process), finder_(&finder), remarks_(&remarks), perf_map_(process, remarks) {}

  /// Null where nothing names the address. The remarks then say how to make a known runtime name it.
  std::shared_ptr<CodeRegion> region_at(Address address, Time moment);

  /// Looks in the files that are new for a JIT's list of objects.
  void update(const std::vector<Mapping>& mappings);

 private:
  const ProcessView* process_;
  ModuleFinder* finder_;
  Remarks* remarks_;
  PerfMap perf_map_;
  std::map<std::pair<Address, ino_t>, std::optional<RegisteredObjects>> lists_;  // For each file's code.
  std::set<std::string> advice_for_names_;
  std::set<std::string> advice_for_lines_;
};

}  // namespace stackshot
