#include "stackshot/debuginfo/dwarf_image.hpp"

#include <vector>

#include "stackshot/arch/registers.hpp"

namespace stackshot {

// The gABI, chapter 4: a header, the sections, their names, and their headers.
std::string elf_image(const SectionBytes& sections) {
  std::string image(sizeof(Elf64_Ehdr), '\0');
  std::string names(1, '\0');
  std::vector<Elf64_Shdr> headers(1);
  const auto add = [&](std::size_t name, Elf64_Word type, std::string_view bytes) {
    headers.push_back({.sh_name = static_cast<Elf64_Word>(name),
                       .sh_type = type,
                       .sh_offset = image.size(),
                       .sh_size = bytes.size(),
                       .sh_addralign = 1});
    image += bytes;
  };
  for (const auto& [name, bytes] : sections) {
    if (bytes.empty()) continue;
    add(names.size(), SHT_PROGBITS, bytes);
    names += name + '\0';
  }
  add(0, SHT_STRTAB, names);
  image.resize((image.size() / alignof(Elf64_Shdr) + 1) * alignof(Elf64_Shdr));

  const Elf64_Ehdr header{
      .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
      .e_type = ET_DYN,
      .e_machine = arch::kElfMachine,
      .e_version = EV_CURRENT,
      .e_shoff = image.size(),
      .e_ehsize = sizeof(Elf64_Ehdr),
      .e_shentsize = sizeof(Elf64_Shdr),
      .e_shnum = static_cast<Elf64_Half>(headers.size()),
      .e_shstrndx = static_cast<Elf64_Half>(headers.size() - 1)};
  std::memcpy(image.data(), &header, sizeof header);
  for (const Elf64_Shdr& one : headers) append_bytes(image, one);
  return image;
}

DwarfImage::DwarfImage(const SectionBytes& sections)
    : elf_(nullptr, ::elf_end), dwarf_(nullptr, ::dwarf_end) {
  // The file has one byte of each section. elf_getdata(3) lets its owner then point each at other bytes.
  SectionBytes starts;
  for (const auto& [name, bytes] : sections) starts[name] = bytes.substr(0, 1);
  headers_ = elf_image(starts);
  elf_.reset(::elf_memory(headers_.data(), headers_.size()));
  Elf_Scn* section = nullptr;
  for (const auto& [name, bytes] : sections) {
    if (bytes.empty()) continue;
    section = ::elf_nextscn(elf_.get(), section);
    // Which of the two libdw asks for depends on its version.
    for (Elf_Data* data : {::elf_getdata(section, nullptr), ::elf_rawdata(section, nullptr)}) {
      if (data == nullptr) return;
      data->d_buf = const_cast<char*>(bytes.data());
      data->d_size = bytes.size();
    }
  }
  dwarf_.reset(::dwarf_begin_elf(elf_.get(), DWARF_C_READ, nullptr));
}

}  // namespace stackshot
