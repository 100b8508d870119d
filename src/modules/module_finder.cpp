#include "stackshot/modules/module_finder.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "stackshot/arch/registers.hpp"

namespace stackshot {
namespace {

constexpr std::uint64_t kMostImageBytes = std::uint64_t{1} << 30;

Address page_start(Address address) { return address - address % arch::kPageSize; }

std::string path_of(const Descriptor& descriptor) {
  return fmt::format("/proc/self/fd/{}", descriptor.get());
}

bool is_mapped_file(const ElfFile& elf, const Mapping& mapping) {
  return elf.status().st_ino == mapping.inode && elf.status().st_dev == mapping.device;
}

/// The bias at which this file is what the mapping holds. A path proves nothing: the file may have been
/// rebuilt, or be another mount namespace's.
std::optional<Address> place(const ElfFile& elf, const Mapping& mapping, const ProcessView& process) {
  std::optional<Address> bias;
  for (const Segment& segment : elf.segments()) {
    const AddressRange in_file{page_start(segment.offset), segment.offset + segment.bytes.size()};
    if (segment.type != PT_LOAD || !segment.executable || !in_file.contains(mapping.offset)) continue;
    bias = mapping.range.start - mapping.offset + segment.offset - segment.address;
    // Overlay and btrfs mounts give another device here than in the mappings, so the contents decide. Headers
    // alone do not tell one build from the next.
    const bool may_be_it =
        !elf.build_id().empty() || elf.status().st_ino == mapping.inode || elf.status().st_ino == 0;
    if (may_be_it && is_loaded_at(elf, *bias, process)) return bias;
  }
  // It may have been unloaded just now.
  return is_mapped_file(elf, mapping) ? bias : std::nullopt;
}

/// The dynamic linker adds the bias to the pointers to a module's symbol tables.
void undo_relocation(std::string& image, const Elf64_Phdr& dynamic, Address bias) {
  for (std::uint64_t at = dynamic.p_offset; at - dynamic.p_offset < dynamic.p_filesz;
       at += sizeof(Elf64_Dyn)) {
    auto entry = value_at<Elf64_Dyn>(image, at);
    if (!entry) return;
    if (entry->d_un.d_ptr >= bias) entry->d_un.d_ptr -= bias;
    std::memcpy(image.data() + at, &*entry, sizeof *entry);
  }
}

/// The file, put together again from what the process has loaded of it.
std::string image_in_memory(const ProcessView& process, const Mapping& mapping,
                            const std::vector<Mapping>& all) {
  if (mapping.path == "[vdso]")
    return process.memory(mapping.range.start, mapping.range.end - mapping.range.start);
  const Address base = file_start(mapping, all);
  auto header = value_at<Elf64_Ehdr>(process.memory(base, sizeof(Elf64_Ehdr)), 0);
  if (!header || std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0) return {};
  const std::string table = process.memory(base + header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr));
  std::string image;
  std::optional<Address> bias;
  for (ByteReader reader(table); !reader.rest().empty();) {
    const auto segment = reader.read<Elf64_Phdr>();
    if (segment.p_type != PT_LOAD || segment.p_offset > kMostImageBytes || segment.p_filesz > kMostImageBytes)
      continue;
    if (!bias) bias = base - page_start(segment.p_vaddr);
    std::string bytes = process.memory(*bias + segment.p_vaddr, segment.p_filesz);
    image.resize(std::max<std::size_t>(image.size(), segment.p_offset + bytes.size()));
    image.replace(segment.p_offset, bytes.size(), bytes);
  }
  if (image.size() < sizeof *header) return {};
  for (ByteReader reader(table); !reader.rest().empty();) {
    const auto segment = reader.read<Elf64_Phdr>();
    if (segment.p_type == PT_DYNAMIC) undo_relocation(image, segment, *bias);
  }
  // Section headers are not loaded.
  header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
  std::memcpy(image.data(), &*header, sizeof *header);
  return image;
}

PlacedModule open_module(const ProcessView& process, const Mapping& mapping,
                         const std::vector<Mapping>& all) {
  auto module = std::make_shared<LoadedModule>();
  module->path = mapping.path.empty() ? "[anonymous]" : mapping.path;
  module->is_program = mapping.inode != 0 && mapping.path == process.program_path();
  std::optional<Address> bias;
  const auto adopt = [&](std::unique_ptr<ElfFile> elf) {
    if (elf && (bias = place(*elf, mapping, process))) module->elf = std::move(elf);
  };
  if (mapping.inode != 0) {
    module->root = process.foreign_root();
    for (Descriptor& file : process.files_behind(mapping)) {
      if (!bias) adopt(ElfFile::open(std::move(file)));
    }
    for (const std::string& way : module->ways_to(mapping.path)) {
      if (!bias) adopt(ElfFile::open(way));
    }
  }
  if (!bias && (mapping.inode != 0 || mapping.path == "[vdso]"))
    adopt(ElfFile::from_image(image_in_memory(process, mapping, all)));
  return {module, bias.value_or(mapping.inode != 0 ? mapping.range.start - mapping.offset : 0)};
}

}  // namespace

std::vector<std::string> LoadedModule::ways_to(const std::string& named) const {
  if (root && named.starts_with('/')) return {path_of(root) + named, named};
  return {named};
}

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
  const std::tuple key(mapping.device, mapping.inode, mapping.path);
  if (auto module = known_[key].lock(); module && module->elf && module->elf->is_intact()) {
    if (const auto bias = place(*module->elf, mapping, process)) return {std::move(module), *bias};
  }
  std::erase_if(known_, [](const auto& entry) { return entry.second.expired(); });
  PlacedModule placed = open_module(process, mapping, all);
  known_[key] = placed.module;
  return placed;
}

}  // namespace stackshot
