#include "stackshot/modules/elf_file.hpp"

#include <fmt/format.h>
#include <gelf.h>

#include <algorithm>

#include "stackshot/arch/registers.hpp"

namespace stackshot {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kFingerprintReach = 1024;

void start_libelf() { [[maybe_unused]] static const unsigned once = ::elf_version(EV_CURRENT); }

/// System V gABI, "Note Section".
std::string_view find_build_id(std::string_view notes) {
  const auto padded = [](std::uint64_t size) { return (size + 3) / 4 * 4; };
  for (ByteReader reader(notes); !reader.rest().empty();) {
    const auto note = reader.read<Elf64_Nhdr>();
    const std::string_view owner = reader.take(padded(note.n_namesz));
    const std::string_view value = reader.take(padded(note.n_descsz)).substr(0, note.n_descsz);
    if (reader.ok() && note.n_type == NT_GNU_BUILD_ID && owner == "GNU\0"sv) return value;
  }
  return {};
}

}  // namespace

std::string to_hex(std::string_view bytes) {
  std::string hex;
  for (const char byte : bytes) hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return hex;
}

std::unique_ptr<ElfFile> ElfFile::open(Descriptor file) {
  std::unique_ptr<ElfFile> elf(new ElfFile);
  if (::fstat(file.get(), &elf->status_) != 0) return nullptr;
  start_libelf();
  elf->elf_ = ::elf_begin(file.get(), ELF_C_READ_MMAP, nullptr);
  elf->file_ = std::move(file);
  return elf->read_headers() ? std::move(elf) : nullptr;
}

std::unique_ptr<ElfFile> ElfFile::from_image(std::string image) {
  std::unique_ptr<ElfFile> elf(new ElfFile);
  elf->image_ = std::move(image);
  start_libelf();
  elf->elf_ = ::elf_memory(elf->image_.data(), elf->image_.size());
  return elf->read_headers() ? std::move(elf) : nullptr;
}

ElfFile::~ElfFile() { ::elf_end(elf_); }

bool ElfFile::read_headers() {
  GElf_Ehdr header;
  if (::gelf_getehdr(elf_, &header) == nullptr || header.e_ident[EI_CLASS] != ELFCLASS64 ||
      header.e_machine != arch::kElfMachine) {
    return false;
  }
  relocatable_ = header.e_type != ET_EXEC;
  entry_point_ = header.e_entry;
  std::size_t size = 0;
  const char* raw = ::elf_rawfile(elf_, &size);
  bytes_ = {raw, size};

  GElf_Phdr segment;
  for (int at = 0; at < header.e_phnum && ::gelf_getphdr(elf_, at, &segment) != nullptr; ++at) {
    segments_.push_back({segment.p_type, (segment.p_flags & PF_X) != 0, segment.p_offset, segment.p_vaddr,
                         slice(bytes_, segment.p_offset, segment.p_filesz), segment.p_filesz});
  }
  std::size_t names = 0;
  ::elf_getshdrstrndx(elf_, &names);
  GElf_Shdr section;
  for (Elf_Scn* at = nullptr;
       (at = ::elf_nextscn(elf_, at)) != nullptr && ::gelf_getshdr(at, &section) != nullptr;) {
    const char* name = ::elf_strptr(elf_, names, section.sh_name);
    sections_.push_back(
        {name != nullptr ? name : "", ::elf_ndxscn(at), section.sh_type, section.sh_link,
         (section.sh_flags & SHF_EXECINSTR) != 0, section.sh_addr, section.sh_size,
         section.sh_type == SHT_NOBITS ? "" : slice(bytes_, section.sh_offset, section.sh_size)});
  }
  read_fingerprint();
  return true;
}

void ElfFile::read_fingerprint() {
  const auto take_build_id = [&](std::string_view notes, Address address) {
    const std::string_view id = find_build_id(notes);
    if (id.empty()) return;
    build_id_ = to_hex(id);
    fingerprint_ = {address + static_cast<Address>(id.data() - notes.data()), std::string(id)};
  };
  // Without a build ID, what follows the ELF header: every segment's size, and the first dynamic symbols.
  // A JIT's object has no header in memory, so there it is the first code.
  if (const Segment* first = segment(PT_LOAD)) {
    const std::size_t skipped = first->offset == 0 ? sizeof(Elf64_Ehdr) : 0;
    fingerprint_ = {first->address + skipped,
                    std::string(slice(first->bytes.substr(0, kFingerprintReach), skipped))};
  }
  for (const Segment& notes : segments_) {
    if (notes.type == PT_NOTE) take_build_id(notes.bytes, notes.address);
  }
  // A separate debug file's segments may be empty or missing.
  if (const Section* notes = section(".note.gnu.build-id")) take_build_id(notes->bytes, notes->address);
}

const Segment* ElfFile::segment(std::uint32_t type) const {
  const auto found = std::ranges::find(segments_, type, &Segment::type);
  return found == segments_.end() ? nullptr : &*found;
}

const Section* ElfFile::section(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &Section::name);
  return found == sections_.end() ? nullptr : &*found;
}

const Section* ElfFile::plt_at(Address address) const {
  for (const Section& one : sections_) {
    if (one.range().contains(address) && (one.name.starts_with(".plt") || one.name == ".iplt")) return &one;
  }
  return nullptr;
}

AddressRange ElfFile::span() const {
  AddressRange span{UINT64_MAX, 0};
  for (const Segment& one : segments_) {
    if (one.type != PT_LOAD) continue;
    span.start = std::min(span.start, one.address - one.address % arch::kPageSize);
    span.end = std::max(span.end, (one.address + one.bytes.size()) | (arch::kPageSize - 1));
  }
  return span;
}

std::string_view ElfFile::loaded_from(Address address) const {
  for (const Segment& one : segments_) {
    if (one.type == PT_LOAD && address - one.address < one.bytes.size())
      return one.bytes.substr(address - one.address);
  }
  return {};
}

bool ElfFile::is_intact() const {
  if (!file_) return true;
  struct stat now {};
  if (::fstat(file_.get(), &now) != 0 || now.st_size < status_.st_size) return false;
  if (now.st_mtim.tv_sec == status_.st_mtim.tv_sec && now.st_mtim.tv_nsec == status_.st_mtim.tv_nsec)
    return true;
  return !build_id_.empty() && loaded_from(fingerprint_.address).starts_with(fingerprint_.bytes);
}

}  // namespace stackshot
