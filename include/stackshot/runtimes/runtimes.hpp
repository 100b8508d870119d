#pragma once

#include <map>

#include "stackshot/runtimes/runtime.hpp"

namespace stackshot {

/// The readers of one process.
class Runtimes {
 public:
  /// Both outlive this object.
  Runtimes(AddressSpace& space, const std::vector<RuntimeFinder>& finders)
      : space_(&space), finders_(&finders) {}

  /// Looks for runtimes in the walk's modules that are new. True where one needs the thread to be copied
  /// again.
  bool discover(const Walk& walk, const Snapshot& snapshot);

  bool needs_copy(const Snapshot& snapshot) const;
  bool wants_vector_registers() const;
  void copy(pid_t tid, Snapshot& snapshot);
  Findings read(pid_t tid, const Snapshot& snapshot, Walk& walk);
  bool wants_look(pid_t tid);

 private:
  struct Found {
    std::weak_ptr<CodeRegion> region;
    std::unique_ptr<Runtime> reader;
    Time since;
  };

  void offer(const std::shared_ptr<CodeRegion>& region);
  void offer_interpreters(Time moment);

  AddressSpace* space_;
  const std::vector<RuntimeFinder>* finders_;
  std::set<std::weak_ptr<CodeRegion>, std::owner_less<>> offered_;
  std::vector<Found> found_;
  Time interpreters_sought_;  // As of this change of the code.
};

}  // namespace stackshot
