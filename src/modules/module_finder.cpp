#include "stackshot/modules/module_finder.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "stackshot/arch/registers.hpp"
#include "stackshot/modules/link_map.hpp"
#include "stackshot/modules/memory_image.hpp"
#include "stackshot/process/page_size.hpp"
#include "stackshot/support/verbose.hpp"

namespace stackshot {
namespace {

/// Overlay and btrfs mounts give another device here than in the mappings, so the contents decide. But
/// headers alone do not tell one build from the next.
bool can_be_told_by_fingerprint(const ElfFile& elf, const Mapping& mapping) {
  const bool is_from_memory = elf.status().st_ino == 0;
  return !elf.build_id().empty() || is_from_memory || elf.status().st_ino == mapping.inode;
}

/// The bias at which this file is what the mapping holds. A path proves nothing: the file may have been
/// rebuilt, or be another mount namespace's.
std::optional<Address> place(const ElfFile& elf, const Mapping& mapping, const ProcessView& process) {
  const Address page_size = page_size_of(process);
  std::optional<Address> code_bias;
  for (const Segment& segment : elf.segments()) {
    const AddressRange in_file{segment.offset - segment.offset % page_size, segment.offset + segment.size};
    if (segment.type != PT_LOAD || segment.executable != mapping.executable) continue;
    if (!in_file.contains(mapping.offset)) continue;
    const Address bias = mapping.range.start - mapping.offset + segment.offset - segment.address;
    if (can_be_told_by_fingerprint(elf, mapping) && is_loaded_at(elf, bias, process)) return bias;
    if (segment.executable) code_bias = bias;
  }
  // It may have been unloaded just now, or its process may have ended.
  const bool is_it = elf.status().st_ino == mapping.inode && (elf.status().st_dev == mapping.device ||
                                                              process.memory(mapping.range.start, 1).empty());
  return is_it ? code_bias : std::nullopt;
}

PlacedModule open_module(const ProcessView& process, const ReadingDoor& door, const Mapping& mapping,
                         const std::vector<Mapping>& all) {
  auto module = std::make_shared<LoadedModule>();
  module->path = mapping.path.empty() ? "[anonymous]" : mapping.path;
  module->door = door;
  std::optional<Address> bias;
  const auto offer = [&](std::unique_ptr<ElfFile> elf, std::string_view source) {
    if (!elf) return;
    bias = place(*elf, mapping, process);
    log_decision("process {}: {} {} {}", process.pid(), module->path, bias ? "is read from" : "differs from",
                 source);
    if (bias) module->elf = std::move(elf);
  };
  if (mapping.path == "[vdso]") {
    offer(ElfFile::from_image(process.memory(mapping.range.start, mapping.range.end - mapping.range.start)),
          "memory");
  }
  if (mapping.inode == 0) return {module, bias.value_or(0)};

  module->is_program = is_program(process, mapping, all);
  for (Descriptor& file : process.files_behind(mapping)) {
    if (bias) break;
    door.note_opened(file.get());
    offer(ElfFile::open(std::move(file)), "the file behind its mapping");
  }
  for (OpenedFile& opened : bias ? std::vector<OpenedFile>() : door.open_code(mapping.path)) {
    if (!bias)
      offer(ElfFile::open(std::move(opened.file)), opened.is_outside ? "the host's file" : mapping.path);
  }
  if (!bias) offer(ElfFile::from_image(image_in_memory(process, file_start(mapping, all))), "memory");
  return {module, bias.value_or(mapping.range.start - mapping.offset)};
}

/// Whether a mapping holds a copy of the module's code, at that code's own address.
bool holds_code_of(const PlacedModule& placed, const Mapping& mapping, const ProcessView& process) {
  return std::ranges::any_of(placed.module->elf->segments(), [&](const Segment& segment) {
    const Address start = std::max(mapping.range.start, placed.bias + segment.address);
    if (segment.type != PT_LOAD || !segment.executable || start >= mapping.range.end) return false;
    const std::string_view code = slice(segment.bytes, start - placed.bias - segment.address,
                                        std::min(arch::kPageSize, mapping.range.end - start));
    return !code.empty() && process.memory(start, code.size()) == code;
  });
}

/// The mappings next to this one, of files whose code would lie here.
std::vector<Mapping> files_around(const Mapping& mapping, const std::vector<Mapping>& all) {
  const auto is_other_file = [&](const Mapping& other) {
    return other.inode != 0 && other.path != mapping.path && !other.path.starts_with("/anon_hugepage");
  };
  const auto here = std::ranges::find(all, mapping);
  std::vector<Mapping> files;
  if (const auto below = std::find_if(std::reverse_iterator(here), all.rend(), is_other_file);
      below != all.rend())
    files.push_back(*below);
  if (const auto above = std::find_if(here, all.end(), is_other_file); above != all.end())
    files.push_back(*above);
  // A module's segments lie within a few huge pages of each other, unless its code fills the gap.
  constexpr Address kWidestGap = Address{1} << 30;
  std::erase_if(files, [&](const Mapping& file) {
    return std::min(mapping.range.start - file.range.end, file.range.start - mapping.range.end) > kWidestGap;
  });
  return files;
}

}  // namespace

Address file_start(const Mapping& mapping, const std::vector<Mapping>& all) {
  // Small files linked by lld have several mappings at offset 0, and the first is the file's start.
  Address start = 0;
  for (bool in_run = false; const Mapping& other : all) {
    if (other.range.start > mapping.range.start) break;
    const bool is_start = other.inode == mapping.inode && other.device == mapping.device && other.offset == 0;
    if (is_start && !in_run) start = other.range.start;
    in_run = is_start;
  }
  return start;
}

bool is_loaded_at(const ElfFile& elf, Address bias, const ProcessView& process) {
  const Fingerprint& fingerprint = elf.fingerprint();
  return process.memory(bias + fingerprint.address, fingerprint.bytes.size()) == fingerprint.bytes;
}

PlacedModule ModuleFinder::find(const ProcessView& process, const Mapping& mapping,
                                const std::vector<Mapping>& all) {
  PlacedModule placed = find_file(process, mapping, all);
  if (placed.module->elf) return placed;
  // A program can move its code onto huge pages. The rest of its file stays mapped beside them.
  for (const Mapping& neighbour : files_around(mapping, all)) {
    PlacedModule owner = find_file(process, neighbour, all);
    if (!owner.module->elf || !holds_code_of(owner, mapping, process)) continue;
    log_decision("process {}: the code at {:#x} was moved there from {}", process.pid(), mapping.range.start,
                 owner.module->path);
    return owner;
  }
  return placed;
}

PlacedModule ModuleFinder::find_file(const ProcessView& process, const Mapping& mapping,
                                     const std::vector<Mapping>& all) {
  const ReadingDoor door = process.door();
  const std::tuple key(mapping.device, mapping.inode, mapping.path, door.identity());
  if (auto module = known_[key].lock(); module && module->elf && module->elf->is_intact()) {
    if (const auto bias = place(*module->elf, mapping, process)) return {std::move(module), *bias};
  }
  std::erase_if(known_, [](const auto& entry) { return entry.second.expired(); });
  PlacedModule placed = open_module(process, door, mapping, all);
  known_[key] = placed.module;
  return placed;
}

}  // namespace stackshot
