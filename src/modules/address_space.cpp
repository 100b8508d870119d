#include "stackshot/modules/address_space.hpp"

#include <algorithm>

#include "stackshot/modules/link_map.hpp"
#include "stackshot/support/verbose.hpp"

namespace stackshot {
namespace {

/// What the snapshot has where the region's fingerprint belongs. Empty unless that place is watched.
std::string_view head_of(const CodeRegion& region, const LibraryHeads& heads) {
  const ElfFile* elf = region.placed.module->elf.get();
  return elf == nullptr ? "" : bytes_from(heads.copies, region.placed.bias + elf->fingerprint().address);
}

bool shows_another_library(const LibraryHeads& heads, const CodeRegion& region) {
  const std::string_view seen = head_of(region, heads);
  if (seen.empty()) return false;
  const std::string_view expected = region.placed.module->elf->fingerprint().bytes;
  return seen.size() >= expected.size() && !seen.starts_with(expected);
}

bool is_proven(const CodeRegion& region, Time moment, const LibraryHeads& heads) {
  return region.was_seen_around(moment) && region.trial_started <= moment &&
         !shows_another_library(heads, region) && (!heads.are_in_doubt || head_of(region, heads).empty());
}

}  // namespace

void AddressSpace::refresh() {
  const Time before = Clock::now();
  std::vector<Mapping> mappings = process_->mappings();
  take_in(std::move(mappings), before, Clock::now());
}

void AddressSpace::refresh_while_still(Time moment) {
  take_in(process_->mappings(), moment, moment);
  if (refreshed_ == moment) still_moment_ = moment;
}

void AddressSpace::take_in(std::vector<Mapping> mappings, Time before, Time after) {
  if (mappings.empty()) return;
  if (const auto gone = code_.update(mappings, before, after)) {
    for (const Mapping& mapping : *gone) note_swap(mapping);
  } else {
    layout_.watched = {};
  }
  layout_.mappings = std::move(mappings);
  refreshed_ = before;
}

bool AddressSpace::confirm(const std::vector<std::shared_ptr<CodeRegion>>& regions, Time moment,
                           const LibraryHeads& heads) {
  if (still_moment_ == moment) return true;
  layout_.watched.end_trials(moment);
  // Every region is seen to, so that all that want another snapshot get the same one.
  for (const auto& region : regions) {
    if (shows_another_library(heads, *region)) {
      note_swap(region->mapping);
      refresh();
      continue;
    }
    if (region->placed.module->elf && !region->trial_started) start_trial(*region);
    if (region->last_seen < moment) look_again(*region, moment);
  }
  return std::ranges::all_of(regions, [&](const auto& region) { return is_proven(*region, moment, heads); });
}

void AddressSpace::note_swap(const Mapping& mapping) {
  if (mapping.inode == 0) return;
  log_decision("process {}: {} was unloaded, so each snapshot notes what is in its place", process_->pid(),
               mapping.path);
  layout_.watched.note_swap(file_start(mapping, layout_.mappings));
}

void AddressSpace::start_trial(CodeRegion& region) {
  region.trial_started = Time();
  const bool is_library = region.mapping.inode != 0 && !region.placed.module->is_program;
  if (!is_library && !region.may_be_replaced) return;
  const Address start = is_library ? file_start(region.mapping, layout_.mappings)
                                   : region.placed.module->elf->fingerprint().address;
  if (!is_library && layout_.watched.has(start)) {
    // The first object's trial would otherwise end under this one, and leave it unwatched.
    log_decision("process {}: a JIT has replaced the code at {:#x}, so it stays watched", process_->pid(),
                 start);
    layout_.watched.note_swap(start);
  }
  if (!layout_.watched.can_try(start) ||
      (is_library && is_loaded_with_program(*process_, region.placed.bias, layout_.mappings)))
    return;
  log_decision("process {}: {} can be unloaded, so it is watched for a while", process_->pid(),
               region.placed.module->path);
  region.trial_started = Clock::now();
  layout_.watched.start_trial(start, *region.trial_started);
}

void AddressSpace::look_again(CodeRegion& region, Time moment) {
  const ElfFile* elf = region.placed.module->elf.get();
  const Time now = Clock::now();
  // A build ID is far quicker to read than the mappings.
  if (elf != nullptr && !elf->build_id().empty() && is_loaded_at(*elf, region.placed.bias, *process_)) {
    region.last_seen = now;
  } else if (refreshed_ < moment) {
    refresh();
  }
}

}  // namespace stackshot
