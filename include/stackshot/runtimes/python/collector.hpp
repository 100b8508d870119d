#pragma once

#include <optional>
#include <vector>

#include "stackshot/unwind/raw_stack.hpp"

namespace stackshot::python {

/// Knows the code of the cyclic garbage collector, which has no name in a stripped build. The interpreter's
/// own flag says only that some thread collects, and a finalizer can let others run meanwhile.
class Collector {
 public:
  /// `exported_entry` is the module's address of PyGC_Collect.
  Collector(const LoadedModule& module, Address exported_entry);

  /// The level of the collector's outermost frame.
  std::optional<std::uint32_t> level_in(const RawStack& stack) const;

 private:
  const LoadedModule* module_;
  /// The parts of the function that PyGC_Collect leaves the work to. Other callers may have it inlined, so
  /// next come those of the largest function that it calls.
  std::vector<AddressRange> entry_, main_;
};

}  // namespace stackshot::python
