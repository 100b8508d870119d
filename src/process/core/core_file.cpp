#include "stackshot/process/core/core_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "stackshot/process/core/unpack.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/ranges.hpp"

namespace stackshot {
namespace {

constexpr std::uint64_t kMostNoteBytes = std::uint64_t{1} << 30;
constexpr std::uint64_t kMostSegments = 1 << 22;
constexpr const char* kNameACore = "Give --core a file that the kernel or gcore wrote.";
constexpr const char* kGetAWholeCore = "Check `ulimit -c` and the free space where the program runs.";

Error unreadable(const std::string& path, const std::string& cause, const std::string& remedy) {
  return {fmt::format("cannot read the core {}: {}", path, cause), remedy};
}

OpenedFile open_core(const std::string& path) {
  OpenedFile opened = open_named(path, false);
  const int error = errno;
  if (opened) return opened;
  if (opened.is_behind_foreign_link) throw unreadable(path, "it " + opened.refusal, "Name the file itself.");
  if (opened.status.st_mode != 0) throw unreadable(path, "it is not a regular file", kNameACore);
  throw unreadable(path, system_message(error),
                   error == EACCES ? "Ask its owner for read permission." : kNameACore);
}

void check_is_core(const PiecewiseFile& file, const std::string& path) {
  if (file.size() == 0) throw unreadable(path, "it is empty", kGetAWholeCore);
  const auto header = file.elf_header();
  if (!header) throw unreadable(path, "it is not a core file", kNameACore);
  if (header->e_type != ET_CORE)
    throw unreadable(path, "it is a program or library, not a core file", "Name a program with --program.");
  if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != arch::kElfMachine)
    throw unreadable(path, "it is of a 32-bit process or of another processor", "Read it with gdb.");
}

}  // namespace

void PiecewiseFile::unpack(const std::string& path) {
  unpacked_ = unpack_core(file_.get(), path);
  if (unpacked_) status_.st_size = ::lseek(unpacked_.get(), 0, SEEK_END);
}

std::size_t PiecewiseFile::read_some(std::uint64_t offset, std::span<char> buffer) const {
  const ssize_t size = ::pread((unpacked_ ? unpacked_ : file_).get(), buffer.data(), buffer.size(),
                               static_cast<off_t>(offset));
  return size < 0 ? 0 : static_cast<std::size_t>(size);
}

std::string PiecewiseFile::read(std::uint64_t offset, std::uint64_t size) const {
  std::string bytes(std::min(size, this->size() - std::min(offset, this->size())), '\0');
  bytes.resize(read_some(offset, bytes));
  return bytes;
}

std::optional<Elf64_Ehdr> PiecewiseFile::elf_header() const {
  const std::string start = read(0, sizeof(Elf64_Ehdr));
  return start.starts_with(ELFMAG) ? value_at<Elf64_Ehdr>(start, 0) : std::nullopt;
}

std::vector<Elf64_Phdr> PiecewiseFile::program_headers() const {
  const Elf64_Ehdr header = elf_header().value_or(Elf64_Ehdr());
  std::uint64_t count = header.e_phnum;
  // A larger count is in the first section's header, which a truncated core has lost: elf(5), "e_phnum".
  if (count == PN_XNUM) {
    if (const auto first = value_at<Elf64_Shdr>(read(header.e_shoff, sizeof(Elf64_Shdr)), 0))
      count = std::min<std::uint64_t>(first->sh_info, kMostSegments);
  }
  const std::string table = read(header.e_phoff, count * sizeof(Elf64_Phdr));
  std::vector<Elf64_Phdr> headers;
  for (ByteReader reader(table); reader.rest().size() >= sizeof(Elf64_Phdr);)
    headers.push_back(reader.read<Elf64_Phdr>());
  return headers;
}

CoreFile::CoreFile(const std::string& path) : file_(open_core(path)) {
  file_.unpack(path);
  check_is_core(file_, path);
  std::string notes;
  for (const Elf64_Phdr& header : file_.program_headers()) {
    if (header.p_filesz != 0) whole_size_ = std::max(whole_size_, header.p_offset + header.p_filesz);
    if (header.p_type == PT_NOTE && notes.empty())
      notes = file_.read(header.p_offset, std::min(header.p_filesz, kMostNoteBytes));
    const AddressRange range{header.p_vaddr, header.p_vaddr + header.p_memsz};
    if (header.p_type != PT_LOAD || range.end <= range.start) continue;
    const AddressRange dumped{range.start, range.start + std::min(header.p_filesz, header.p_memsz)};
    segments_.push_back({range, header.p_flags, header.p_offset, dumped});
  }
  sort_by_range(segments_);
  notes_ = parse_core_notes(notes);
  if (!notes_.threads.empty()) return;
  if (whole_size_ > file_.size() || segments_.empty())
    throw unreadable(path, "it is truncated before its first thread's registers", kGetAWholeCore);
  throw unreadable(path, "it is damaged, and names no thread", kNameACore);
}

std::size_t CoreFile::read_some(Address address, std::span<char> buffer) const {
  const CoreSegment* segment = find_by_range(segments_, address);
  if (segment == nullptr || !segment->dumped.contains(address)) return 0;
  return file_.read_some(segment->offset + (address - segment->dumped.start),
                         buffer.first(std::min<std::size_t>(buffer.size(), segment->dumped.end - address)));
}

}  // namespace stackshot
