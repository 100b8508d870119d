#pragma once

#include <memory>
#include <vector>

#include "stackshot/modules/code_map.hpp"
#include "stackshot/process/memory_copy.hpp"
#include "stackshot/process/memory_layout.hpp"

namespace stackshot {

/// A process's code, with the proof that it lay there at a snapshot's moment. A library can be swapped for
/// another at the same address, so a snapshot is read only against regions seen both before and after it.
/// It may even be swapped and swapped back in between, so the snapshot itself notes which library is there.
/// That starts on trial when a stack first enters a library that dlopen has loaded.
class AddressSpace {
 public:
  AddressSpace(const ProcessView& process, ModuleFinder& finder, Remarks& remarks)
      : process_(&process), remarks_(&remarks), code_(process, finder, remarks) {}

  const ProcessView& process() const { return *process_; }
  Remarks& remarks() const { return *remarks_; }

  void refresh();
  /// For a process that has not run since a snapshot of this moment, which then needs no further proof.
  void refresh_while_still(Time moment);
  Time refreshed() const { return refreshed_; }
  /// When code was last seen to come or go, and whether any file has ever gone.
  Time code_changed() const { return code_.changed(); }
  bool swaps_code() const { return layout_.watched.has_seen_swap(); }

  const MemoryLayout& layout() const { return layout_; }

  /// Null outside executable memory. `moment` is the time of the snapshot that is being read.
  std::shared_ptr<CodeRegion> region_at(Address address, Time moment) {
    return code_.region_at(address, moment, layout_.mappings);
  }

  /// Looks for proof that each region lay there at the snapshot's moment, which may read the mappings again
  /// and start to watch libraries. False where there is none, so that only a later snapshot can be trusted.
  bool confirm(const std::vector<std::shared_ptr<CodeRegion>>& regions, Time moment,
               const LibraryHeads& heads);

 private:
  void take_in(std::vector<Mapping> mappings, Time before, Time after);
  void note_swap(const Mapping& mapping);
  void start_trial(CodeRegion& region);
  void look_again(CodeRegion& region, Time moment);

  const ProcessView* process_;
  Remarks* remarks_;
  MemoryLayout layout_;
  CodeMap code_;
  Time refreshed_;
  std::optional<Time> still_moment_;
};

}  // namespace stackshot
