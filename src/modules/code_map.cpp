#include "stackshot/modules/code_map.hpp"

#include <utility>

#include "stackshot/modules/jit/jit_code.hpp"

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
  if (changed_ == after) is_jit_updated_ = false;
  if (has_kept_file) return gone;
  jit_.reset();
  is_jit_updated_ = false;
  return std::nullopt;
}

std::shared_ptr<CodeRegion> CodeMap::region_at(Address address, Time moment,
                                               const std::vector<Mapping>& mappings) {
  const auto found = regions_by_end_.upper_bound(address);
  if (found == regions_by_end_.end() || !found->second->mapping.range.contains(address)) return nullptr;
  CodeRegion& region = *found->second;
  const auto open_module = [&] {
    region.file_checked = Clock::now();
    region.placed = finder_->find(*process_, region.mapping, mappings);
  };
  if (!region.placed.module) open_module();
  if (const ElfFile* elf = region.placed.module->elf.get()) {
    if (region.file_checked < moment && !elf->is_intact()) open_module();
    if (region.file_checked < moment) region.file_checked = Clock::now();
    return found->second;
  }
  if (!jit_) jit_ = std::make_shared<JitCode>(*process_, *finder_, *remarks_);
  if (!std::exchange(is_jit_updated_, true)) jit_->update(mappings);
  if (auto named = jit_->region_at(address, moment)) return named;
  // A file that could not be matched may only have been unloaded just then, so it is tried again.
  if (region.file_checked < moment && region.mapping.inode != 0) open_module();
  return found->second;
}

}  // namespace stackshot
