#include "stackshot/modules/debug_sections.hpp"

#include <endian.h>
#include <fmt/format.h>
#include <libelf.h>
#include <zlib.h>
#include <zstd.h>

#include <optional>
#include <vector>

namespace stackshot {
namespace {

/// ELFCOMPRESS_ZSTD, which glibc names only from 2.37.
constexpr std::uint32_t kZstd = 2;
/// No real section shrinks by more, and a damaged size must not take all memory.
constexpr std::uint64_t kMostShrinkage = 1100;

struct Packed {
  std::uint32_t method = 0;
  std::uint64_t size = 0;
  std::string_view bytes;
};

/// The gABI's "Section Compression", or GNU's older form, whose name starts with .zdebug.
std::optional<Packed> packing_of(const Section& section, const ElfFile& file) {
  ByteReader reader(section.bytes);
  if (section.name.starts_with(".zdebug") && reader.take(4) == "ZLIB") {
    const std::uint64_t size = be64toh(reader.read<std::uint64_t>());
    return Packed{ELFCOMPRESS_ZLIB, size, reader.rest()};
  }
  const Elf64_Off headers = value_at<Elf64_Ehdr>(file.bytes(), 0).value_or(Elf64_Ehdr()).e_shoff;
  const auto header = value_at<Elf64_Shdr>(file.bytes(), headers + section.index * sizeof(Elf64_Shdr));
  if (!header || (header->sh_flags & SHF_COMPRESSED) == 0) return std::nullopt;
  const auto packing = reader.read<Elf64_Chdr>();
  return Packed{packing.ch_type, packing.ch_size, reader.rest()};
}

bool append_unpacked(const Packed& packed, std::string& bytes) {
  if (packed.size / kMostShrinkage > packed.bytes.size()) return false;
  bytes.resize(bytes.size() + packed.size);
  char* place = bytes.data() + (bytes.size() - packed.size);
  if (packed.method == kZstd)
    return ::ZSTD_decompress(place, packed.size, packed.bytes.data(), packed.bytes.size()) == packed.size;
  uLongf size = packed.size;
  return ::uncompress(reinterpret_cast<Bytef*>(place), &size,
                      reinterpret_cast<const Bytef*>(packed.bytes.data()), packed.bytes.size()) == Z_OK &&
         size == packed.size;
}

}  // namespace

std::string_view DebugSections::get(const std::string& name) {
  if (const auto known = copies_.find(name); known != copies_.end()) return known->second;
  const std::string old_name = ".z" + name.substr(1);
  std::vector<const Section*> parts;
  for (const Section& section : file_->sections()) {
    if ((section.name == name || section.name == old_name) && section.type != SHT_NOBITS)
      parts.push_back(&section);
  }

  std::string& copy = copies_[name];
  const auto fail = [&](std::string_view how) {
    failure_ = fmt::format("its section {} {}", name, how);
    copy.clear();
    return std::string_view();
  };
  for (const Section* part : parts) {
    if (part->bytes.size() < part->size) return fail("is cut short");
    const auto packed = packing_of(*part, *file_);
    if (!packed && parts.size() == 1) {
      copies_.erase(name);
      return part->bytes;
    }
    if (!packed) {
      copy += part->bytes;
    } else if (packed->method != ELFCOMPRESS_ZLIB && packed->method != kZstd) {
      return fail(fmt::format("is compressed by an unknown method ({})", packed->method));
    } else if (!append_unpacked(*packed, copy)) {
      return fail("is compressed, and damaged");
    }
  }
  return copy;
}

}  // namespace stackshot
