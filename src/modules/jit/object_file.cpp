// System V gABI, "Sections", "Symbol Table" and "Relocation".

#include "stackshot/modules/jit/object_file.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "stackshot/arch/code.hpp"

namespace stackshot {
namespace {

constexpr std::uint64_t kMostCodeBytes = std::uint64_t{256} << 20;

bool is_elf(const std::optional<Elf64_Ehdr>& header) {
  return header && std::memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
         header->e_ident[EI_CLASS] == ELFCLASS64;
}

bool is_code(const Elf64_Shdr& section) {
  return (section.sh_flags & SHF_EXECINSTR) != 0 && section.sh_addr != 0 && section.sh_size != 0 &&
         section.sh_size <= kMostCodeBytes;
}

template <typename Row>
std::vector<Row> rows_of(std::string_view table) {
  std::vector<Row> rows;
  for (ByteReader reader(table); reader.rest().size() >= sizeof(Row);) rows.push_back(reader.read<Row>());
  return rows;
}

class Linker {
 public:
  Linker(std::string object, const Elf64_Ehdr& header)
      : image_(std::move(object)),
        header_(header),
        sections_(rows_of<Elf64_Shdr>(slice(image_, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr)))) {}

  std::string link(const ProcessView& process) && {
    std::vector<Elf64_Phdr> segments = load_code(process);
    if (segments.empty()) return {};
    const auto table =
        std::ranges::find_if(sections_, [&](const auto& one) { return name_of(one) == ".eh_frame"; });
    if (header_.e_type == ET_REL) {
      // The index of an unwind table has 32-bit offsets, so the table goes next to the code.
      if (table != sections_.end())
        table->sh_addr = (segments.back().p_vaddr + segments.back().p_filesz + 15) / 16 * 16;
      place_symbols();
      relocate();
    }
    if (table != sections_.end() && table->sh_addr != 0) segments.push_back(segment_of(*table, PF_R));

    write_rows(header_.e_shoff, sections_);
    header_.e_type = ET_EXEC;
    header_.e_phoff = append(std::string(segments.size() * sizeof(Elf64_Phdr), '\0'));
    header_.e_phentsize = sizeof(Elf64_Phdr);
    header_.e_phnum = static_cast<Elf64_Half>(segments.size());
    write_rows(header_.e_phoff, segments);
    write(0, &header_, sizeof header_);
    return std::move(image_);
  }

 private:
  static Elf64_Phdr segment_of(const Elf64_Shdr& section, Elf64_Word flags) {
    return {PT_LOAD,         flags,           section.sh_offset, section.sh_addr,
            section.sh_addr, section.sh_size, section.sh_size,   1};
  }

  std::vector<Elf64_Phdr> load_code(const ProcessView& process) {
    std::vector<Elf64_Phdr> segments;
    for (Elf64_Shdr& section : sections_) {
      const bool is_wanted = is_code(section) && image_.size() < 2 * kMostCodeBytes;
      const std::string code = is_wanted ? process.memory(section.sh_addr, section.sh_size) : "";
      if (code.empty()) continue;
      section.sh_type = SHT_PROGBITS;
      section.sh_offset = append(code);
      segments.push_back(segment_of(section, PF_R | PF_X));
    }
    std::ranges::sort(segments, {}, &Elf64_Phdr::p_vaddr);
    return segments;
  }

  void place_symbols() {
    for (const Elf64_Shdr& table : sections_) {
      if (table.sh_type != SHT_SYMTAB) continue;
      auto symbols = rows_of<Elf64_Sym>(bytes_of(table));
      for (Elf64_Sym& symbol : symbols) {
        // Debug sections refer to each other by offset, even where the JIT has loaded them.
        if (symbol.st_shndx < sections_.size() && (sections_[symbol.st_shndx].sh_flags & SHF_ALLOC) != 0)
          symbol.st_value += sections_[symbol.st_shndx].sh_addr;
      }
      write_rows(table.sh_offset, symbols);
    }
  }

  void relocate() {
    for (Elf64_Shdr& table : sections_) {
      if (table.sh_type != SHT_RELA || table.sh_link >= sections_.size() || table.sh_info >= sections_.size())
        continue;
      table.sh_type = SHT_NULL;
      const Elf64_Shdr& section = sections_[table.sh_info];
      if (is_code(section)) continue;
      for (const Elf64_Rela& row : rows_of<Elf64_Rela>(bytes_of(table))) {
        const auto form = arch::relocation_form(static_cast<std::uint32_t>(ELF64_R_TYPE(row.r_info)));
        const auto symbol = value_at<Elf64_Sym>(bytes_of(sections_[table.sh_link]),
                                                ELF64_R_SYM(row.r_info) * sizeof(Elf64_Sym));
        if (!form || !symbol || slice(bytes_of(section), row.r_offset).size() < form->size) continue;
        const Address value = symbol->st_value + static_cast<Address>(row.r_addend) -
                              (form->is_relative ? section.sh_addr + row.r_offset : 0);
        write(section.sh_offset + row.r_offset, &value, form->size);
      }
    }
  }

  std::string_view bytes_of(const Elf64_Shdr& section) const {
    return slice(image_, section.sh_offset, section.sh_size);
  }

  std::string_view name_of(const Elf64_Shdr& section) const {
    if (header_.e_shstrndx >= sections_.size()) return {};
    return ByteReader(slice(bytes_of(sections_[header_.e_shstrndx]), section.sh_name)).c_string();
  }

  std::uint64_t append(std::string_view bytes) {
    image_.resize((image_.size() + 15) / 16 * 16);
    image_ += bytes;
    return image_.size() - bytes.size();
  }

  void write(std::uint64_t offset, const void* bytes, std::size_t size) {
    if (size > 0 && slice(image_, offset).size() >= size) std::memcpy(image_.data() + offset, bytes, size);
  }

  template <typename Row>
  void write_rows(std::uint64_t offset, const std::vector<Row>& rows) {
    write(offset, rows.data(), rows.size() * sizeof(Row));
  }

  std::string image_;
  Elf64_Ehdr header_;
  std::vector<Elf64_Shdr> sections_;
};

}  // namespace

std::vector<AddressRange> code_of_object(const ProcessView& process, AddressRange place) {
  const auto header = process.value<Elf64_Ehdr>(place.start);
  if (!is_elf(header) || !place.contains(place.start + header->e_shoff)) return {};
  std::vector<AddressRange> ranges;
  for (const Elf64_Shdr& section : rows_of<Elf64_Shdr>(
           process.memory(place.start + header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)))) {
    if (is_code(section)) ranges.push_back({section.sh_addr, section.sh_addr + section.sh_size});
  }
  return ranges;
}

std::string link_object(std::string object, const ProcessView& process) {
  const auto header = value_at<Elf64_Ehdr>(object, 0);
  return is_elf(header) ? Linker(std::move(object), *header).link(process) : "";
}

}  // namespace stackshot
