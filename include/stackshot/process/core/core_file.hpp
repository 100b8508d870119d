#pragma once

#include <elf.h>
#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "stackshot/process/core/notes.hpp"
#include "stackshot/support/reading_door.hpp"

namespace stackshot {

/// A regular file of any size, of which only what is asked for is read.
class PiecewiseFile {
 public:
  explicit PiecewiseFile(OpenedFile opened = {}) : file_(std::move(opened.file)), status_(opened.status) {}

  explicit operator bool() const { return static_cast<bool>(file_); }
  const struct stat& status() const { return status_; }
  std::uint64_t size() const { return static_cast<std::uint64_t>(status_.st_size); }
  int descriptor() const { return file_.get(); }
  Descriptor release() && { return std::move(file_); }

  /// Where the file is compressed, its size and its bytes are from now on those of its contents.
  void unpack(const std::string& path);

  /// Each gives as much of the part as there is.
  std::size_t read_some(std::uint64_t offset, std::span<char> buffer) const;
  std::string read(std::uint64_t offset, std::uint64_t size) const;

  /// Nothing unless it is an ELF file.
  std::optional<Elf64_Ehdr> elf_header() const;
  std::vector<Elf64_Phdr> program_headers() const;

 private:
  Descriptor file_;
  Descriptor unpacked_;
  struct stat status_ {};
};

struct CoreSegment {
  AddressRange range;
  std::uint32_t permissions = 0;  // PF_R and so on.
  std::uint64_t offset = 0;       // In the core.
  AddressRange dumped;            // The part that was meant to be in the core.
};

/// A core as the kernel or gcore writes it, compressed or not: see core(5).
class CoreFile {
 public:
  /// Throws unless it is the core of a process on our kind of processor and has a thread.
  explicit CoreFile(const std::string& path);

  const CoreNotes& notes() const { return notes_; }
  /// In order of address. gcore has none for a mapping of a file that it does not dump.
  const std::vector<CoreSegment>& segments() const { return segments_; }
  const PiecewiseFile& file() const { return file_; }
  /// More than the file's size where it is truncated.
  std::uint64_t whole_size() const { return whole_size_; }

  /// As far as one segment holds it.
  std::size_t read_some(Address address, std::span<char> buffer) const;

 private:
  PiecewiseFile file_;
  CoreNotes notes_;
  std::vector<CoreSegment> segments_;
  std::uint64_t whole_size_ = 0;
};

}  // namespace stackshot
