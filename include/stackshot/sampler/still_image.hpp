#pragma once

// Processes that no longer run, as in core files.

#include <memory>
#include <vector>

#include "stackshot/capture/snapshot.hpp"
#include "stackshot/modules/symbol_options.hpp"
#include "stackshot/process/process_view.hpp"
#include "stackshot/process/remarks.hpp"
#include "stackshot/recording/recording.hpp"

namespace stackshot {

struct StillThread {
  pid_t tid = 0;
  Snapshot snapshot;  // With its registers and no memory.
};

struct StillProcess {
  std::unique_ptr<ProcessView> view;
  Process identity;
  std::vector<StillThread> threads;
};

/// Every thread's stack, as a recording of one instant.
Recording record_still_processes(std::vector<StillProcess> processes, const SymbolOptions& symbols,
                                 Remarks remarks);

}  // namespace stackshot
