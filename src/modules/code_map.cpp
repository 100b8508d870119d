#include "stackshot/modules/code_map.hpp"

namespace stackshot {

std::optional<std::vector<Mapping>> CodeMap::update(const std::vector<Mapping>& mappings, Time before,
                                                    Time after) {
  std::map<Address, std::shared_ptr<CodeRegion>> regions;
  bool has_kept_file = false;
  for (const Mapping& mapping : mappings) {
    if (!mapping.executable) continue;
    auto& region = regions[mapping.range.end];
    const auto known = regions_by_end_.find(mapping.range.end);
    if (known != regions_by_end_.end() && known->second->mapping == mapping) {
      region = std::move(regions_by_end_.extract(known).mapped());
      has_kept_file |= mapping.inode != 0;
    } else {
      region = std::make_shared<CodeRegion>(CodeRegion{.mapping = mapping, .first_seen = after});
      changed_ = after;
    }
    region->last_seen = before;
  }
  std::vector<Mapping> gone;
  for (const auto& [end, region] : regions_by_end_) {
    changed_ = after;
    if (region->mapping.inode != 0) gone.push_back(region->mapping);
  }
  regions_by_end_ = std::move(regions);
  if (has_kept_file) return gone;
  jit_.reset();
  return std::nullopt;
}

std::shared_ptr<CodeRegion> CodeMap::region_at(Address address, Time moment,
                                               const std::vector<Mapping>& mappings) {
  const auto found = regions_by_end_.upper_bound(address);
  if (found == regions_by_end_.end() || !found->second->mapping.range.contains(address)) return nullptr;
  CodeRegion& region = *found->second;
  if (!region.placed.module || region.file_checked < moment) {
    region.file_checked = Clock::now();
    const LoadedModule* module = region.placed.module.get();
    // A file that could not be matched may only have been unloaded just then, so it is tried again.
    const bool stale =
        module == nullptr || (module->elf ? !module->elf->is_intact() : region.mapping.inode != 0);
    if (stale) region.placed = finder_->find(*process_, region.mapping, mappings, *remarks_);
  }
  return found->second;
}

}  // namespace stackshot
