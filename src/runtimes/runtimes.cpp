#include "stackshot/runtimes/runtimes.hpp"

#include <algorithm>

namespace stackshot {

std::vector<RuntimeFinder> usual_runtime_finders() {
  return {find_python, find_r, find_locks, find_stan_tape};
}

bool Runtimes::discover(const Walk& walk, const Snapshot& snapshot) {
  std::erase_if(found_, [](const Found& one) { return one.region.expired(); });
  bool needs_copy = false;
  for (const auto& region : walk.regions) {
    if (!region->placed.module->elf || !offered_.insert(region).second) continue;
    std::erase_if(offered_, [](const auto& one) { return one.expired(); });
    for (const RuntimeFinder& find : *finders_) {
      auto reader = find(*space_, region->placed);
      needs_copy |=
          reader && (reader->needs_copy(snapshot) || (reader->wants_vector_registers() && !snapshot.waiting &&
                                                      snapshot.vector_registers.empty()));
      if (reader) found_.push_back({region, std::move(reader)});
    }
  }
  return needs_copy;
}

bool Runtimes::needs_copy(const Snapshot& snapshot) const {
  return std::ranges::any_of(found_, [&](const Found& one) { return one.reader->needs_copy(snapshot); });
}

bool Runtimes::wants_vector_registers() const {
  return std::ranges::any_of(found_, [](const Found& one) { return one.reader->wants_vector_registers(); });
}

void Runtimes::copy(pid_t tid, Snapshot& snapshot) {
  for (const Found& one : found_) {
    if (!one.region.expired() && one.reader->needs_copy(snapshot)) one.reader->copy(tid, snapshot);
  }
}

Findings Runtimes::read(pid_t tid, const Snapshot& snapshot, Walk& walk) {
  Findings findings;
  for (const Found& one : found_) {
    if (!one.region.expired()) one.reader->read(tid, snapshot, walk, findings);
  }
  return findings;
}

bool Runtimes::wants_look(pid_t tid) {
  return std::ranges::any_of(found_, [&](const Found& one) { return one.reader->wants_look(tid); });
}

}  // namespace stackshot
