#include "stackshot/modules/memory_image.hpp"

#include <algorithm>
#include <cstring>

#include "stackshot/arch/registers.hpp"

namespace stackshot {
namespace {

constexpr std::uint64_t kMostImageBytes = std::uint64_t{1} << 30;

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

/// False where only a part could be read.
bool add_segment(std::string& image, const ProcessView& process, const Elf64_Phdr& segment, Address bias) {
  constexpr std::size_t kPiece = 1 << 16;
  std::string piece;
  for (std::uint64_t done = 0; done < segment.p_filesz; done += kPiece) {
    piece.resize(std::min(kPiece, segment.p_filesz - done));
    const std::size_t size = process.read_some(bias + segment.p_vaddr + done, piece);
    if (size == 0) return false;
    image.resize(std::max(image.size(), segment.p_offset + done + size));
    image.replace(segment.p_offset + done, size, piece, 0, size);
    if (size < piece.size()) return false;
  }
  return true;
}

}  // namespace

LoadedHeaders headers_in_memory(const ProcessView& process, Address start) {
  const auto header = process.value<Elf64_Ehdr>(start);
  if (!header || std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0) return {};
  LoadedHeaders headers;
  const std::string table = process.memory(start + header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr));
  for (ByteReader reader(table); !reader.rest().empty();)
    headers.segments.push_back(reader.read<Elf64_Phdr>());
  const auto first = std::ranges::find(headers.segments, Elf64_Word{PT_LOAD}, &Elf64_Phdr::p_type);
  if (first == headers.segments.end()) return {};
  headers.bias = start - (first->p_vaddr - first->p_vaddr % arch::kPageSize);
  return headers;
}

std::string image_in_memory(const ProcessView& process, Address start) {
  const auto [bias, segments] = headers_in_memory(process, start);
  std::string image;
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type != PT_LOAD || segment.p_offset > kMostImageBytes || segment.p_filesz > kMostImageBytes)
      continue;
    if (!add_segment(image, process, segment, bias)) break;
  }
  auto header = value_at<Elf64_Ehdr>(image, 0);
  if (!header) return {};
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type == PT_DYNAMIC) undo_relocation(image, segment, bias);
  }
  // Section headers are not loaded.
  header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
  std::memcpy(image.data(), &*header, sizeof *header);
  return image;
}

}  // namespace stackshot
