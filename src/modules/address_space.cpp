#include "stackshot/modules/address_space.hpp"

#include "stackshot/modules/link_map.hpp"

namespace stackshot {

void AddressSpace::refresh() {
  const Time before = Clock::now();
  std::vector<Mapping> mappings = process_->mappings();
  if (mappings.empty()) return;
  const Time after = Clock::now();

  std::map<Address, std::shared_ptr<CodeRegion>> regions;
  int kept = 0;
  for (const Mapping& mapping : mappings) {
    if (!mapping.executable) continue;
    auto& region = regions[mapping.range.end];
    const auto known = regions_by_end_.find(mapping.range.end);
    if (known != regions_by_end_.end() && known->second->mapping == mapping) {
      region = std::move(regions_by_end_.extract(known).mapped());
      kept += mapping.inode != 0 ? 1 : 0;
    } else {
      region = std::make_shared<CodeRegion>(CodeRegion{.mapping = mapping, .first_seen = after});
      code_changed_ = after;
    }
    region->last_seen = before;
  }
  if (!regions_by_end_.empty()) code_changed_ = after;
  // After an exec, no file has stayed.
  if (kept == 0) {
    layout_.watched = {};
  } else {
    for (const auto& [end, gone] : regions_by_end_) note_swap(gone->mapping);
  }
  regions_by_end_ = std::move(regions);
  layout_.mappings = std::move(mappings);
  refreshed_ = before;
}

void AddressSpace::note_swap(const Mapping& mapping) {
  if (mapping.inode != 0) layout_.watched.note_swap(file_start(mapping, layout_.mappings));
}

void AddressSpace::start_trial(CodeRegion& region) {
  region.trial_started = Time();
  if (region.mapping.inode == 0 || region.placed.module->is_program) return;
  const Address start = file_start(region.mapping, layout_.mappings);
  if (!layout_.watched.can_try(start) || is_loaded_with_program(*process_, region.placed.bias)) return;
  region.trial_started = Clock::now();
  layout_.watched.start_trial(start, *region.trial_started);
}

std::shared_ptr<CodeRegion> AddressSpace::region_at(Address address, Time moment) {
  const auto found = regions_by_end_.upper_bound(address);
  if (found == regions_by_end_.end() || !found->second->mapping.range.contains(address)) return nullptr;
  CodeRegion& region = *found->second;
  if (region.file_checked < moment) {
    region.file_checked = Clock::now();
    const LoadedModule* module = region.placed.module.get();
    // A file that could not be matched may only have been unloaded just then, so it is tried again.
    const bool stale =
        module == nullptr || (module->elf ? !module->elf->is_intact() : region.mapping.inode != 0);
    if (stale) region.placed = finder_->find(*process_, region.mapping, layout_.mappings);
  }
  return found->second;
}

bool AddressSpace::was_mapped_at(CodeRegion& region, const Snapshot& snapshot) {
  const Time moment = snapshot.taken;
  const ElfFile* elf = region.placed.module->elf.get();
  if (elf != nullptr) {
    const Fingerprint& fingerprint = elf->fingerprint();
    const std::string_view seen =
        bytes_from(snapshot.library_heads, region.placed.bias + fingerprint.address);
    if (seen.size() >= fingerprint.bytes.size() && !seen.starts_with(fingerprint.bytes)) {
      note_swap(region.mapping);
      refresh();
      return false;
    }
    layout_.watched.end_trials(moment);
    if (!region.trial_started) start_trial(region);
    if (moment < *region.trial_started) return false;
  }
  if (region.first_seen > moment) return false;
  // A build ID is far quicker to read than the mappings.
  if (region.last_seen < moment && elf != nullptr && !elf->build_id().empty()) {
    const Time now = Clock::now();
    if (is_loaded_at(*elf, region.placed.bias, *process_)) region.last_seen = now;
  }
  if (region.last_seen < moment && refreshed_ < moment) refresh();
  return region.last_seen >= moment;
}

}  // namespace stackshot
