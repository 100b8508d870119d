#include "stackshot/runtimes/runtimes.hpp"

#include <algorithm>
#include <utility>

#include "stackshot/knowledge/scripts.hpp"

namespace stackshot {

bool Runtimes::discover(const Walk& walk, const Snapshot& snapshot) {
  std::erase_if(found_, [](const Found& one) { return one.region.expired(); });
  const Time began = Clock::now();
  for (const auto& region : walk.regions) offer(region);
  if (walk.stack.end == StackEnd::cut) offer_interpreters(snapshot.taken);
  // Another thread's walk may have found the reader since this one was copied. A core's threads go one at a
  // time.
  const Time copied = space_->process().is_still() ? began : snapshot.taken;
  const bool lacks_vectors =
      !snapshot.waiting && snapshot.thread_pointer && snapshot.vector_registers.empty();
  return std::ranges::any_of(found_, [&](const Found& one) {
    return one.since >= copied &&
           (one.reader->needs_copy(snapshot) || (lacks_vectors && one.reader->wants_vector_registers()));
  });
}

// A cut stack may not reach the interpreter, whose own frames can still be read.
void Runtimes::offer_interpreters(Time moment) {
  if (std::exchange(interpreters_sought_, space_->code_changed()) == space_->code_changed()) return;
  std::vector<Address> starts;
  for (const Mapping& mapping : space_->layout().mappings) {
    if (mapping.executable && is_interpreter_file(mapping.path)) starts.push_back(mapping.range.start);
  }
  for (const Address start : starts) {
    if (const auto region = space_->region_at(start, moment)) offer(region);
  }
}

void Runtimes::offer(const std::shared_ptr<CodeRegion>& region) {
  const PlacedModule& placed = region->placed;
  if (!placed.module->elf || !offered_.insert(region).second) return;
  std::erase_if(offered_, [](const auto& one) { return one.expired(); });
  // A module can have several executable mappings.
  const auto reads_it = [&](const Found& one) {
    const auto other = one.region.lock();
    return other && other->placed.module == placed.module && other->placed.bias == placed.bias;
  };
  if (std::ranges::any_of(found_, reads_it)) return;
  for (const RuntimeFinder& find : *finders_) {
    if (auto reader = find(*space_, placed)) found_.push_back({region, std::move(reader), Clock::now()});
  }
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
