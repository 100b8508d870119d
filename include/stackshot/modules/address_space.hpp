#pragma once

#include <map>
#include <memory>
#include <vector>

#include "stackshot/capture/stack_copier.hpp"
#include "stackshot/modules/module_finder.hpp"
#include "stackshot/process/remarks.hpp"
#include "stackshot/support/clock.hpp"

namespace stackshot {

/// One executable mapping.
struct CodeRegion {
  Mapping mapping;
  PlacedModule placed;
  Time first_seen;
  Time last_seen;
  Time file_checked;
  std::optional<Time> trial_started;
};

/// Which module lies where in one process, and since when that is known. A library can be swapped for
/// another at the same address, so a snapshot is read only against regions seen both before and after it.
/// It may even be swapped and swapped back in between, so the snapshot itself notes which library is there.
/// That starts on trial when a stack first enters a library that dlopen has loaded.
class AddressSpace {
 public:
  AddressSpace(const ProcessView& process, ModuleFinder& finder, Remarks& remarks)
      : process_(&process), finder_(&finder), remarks_(&remarks) {}

  const ProcessView& process() const { return *process_; }
  Remarks& remarks() const { return *remarks_; }

  void refresh();
  Time refreshed() const { return refreshed_; }
  /// When code was last seen to come or go, and whether any file has ever gone.
  Time code_changed() const { return code_changed_; }
  bool swaps_code() const { return layout_.watched.has_seen_swap(); }

  const MemoryLayout& layout() const { return layout_; }

  /// Null outside executable memory. `moment` is the time of the snapshot that is being read.
  std::shared_ptr<CodeRegion> region_at(Address address, Time moment);
  bool was_mapped_at(CodeRegion& region, const Snapshot& snapshot);

 private:
  void note_swap(const Mapping& mapping);
  void start_trial(CodeRegion& region);

  const ProcessView* process_;
  ModuleFinder* finder_;
  Remarks* remarks_;
  MemoryLayout layout_;
  std::map<Address, std::shared_ptr<CodeRegion>> regions_by_end_;
  Time refreshed_;
  Time code_changed_;
};

}  // namespace stackshot
