#pragma once

#include <sys/stat.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stackshot/support/bytes.hpp"
#include "stackshot/support/descriptor.hpp"

struct Elf;

namespace stackshot {

struct Segment {
  std::uint32_t type = 0;
  bool executable = false;
  std::uint64_t offset = 0;
  Address address = 0;
  std::string_view bytes;
  std::uint64_t size = 0;  // In the whole file, of which we may have only a part.
};

struct Section {
  std::string name;
  std::size_t index = 0;
  std::uint32_t type = 0;
  std::uint32_t link = 0;
  bool executable = false;
  Address address = 0;
  std::uint64_t size = 0;
  std::string_view bytes;  // As in the file, so perhaps compressed; empty in a separate debug file's code.

  AddressRange range() const { return {address, address + size}; }
};

/// Bytes that are the same in a file and in a process that has loaded it, and differ between builds.
struct Fingerprint {
  Address address = 0;
  std::string bytes;
};

/// An ELF file for our processor, held open. Addresses are the file's own. Nothing changes after opening, so
/// threads may share it.
class ElfFile {
 public:
  /// Each gives null unless it is such a file.
  static std::unique_ptr<ElfFile> open(Descriptor file);
  static std::unique_ptr<ElfFile> from_image(std::string image);

  ElfFile(const ElfFile&) = delete;
  ~ElfFile();

  std::string_view bytes() const { return bytes_; }
  const struct stat& status() const { return status_; }
  bool is_relocatable() const { return relocatable_; }
  Address entry_point() const { return entry_point_; }
  const std::vector<Segment>& segments() const { return segments_; }
  const std::vector<Section>& sections() const { return sections_; }
  const Segment* segment(std::uint32_t type) const;
  const Section* section(std::string_view name) const;
  /// The section of PLT stubs that holds an address.
  const Section* plt_at(Address address) const;

  /// The pages from the first loaded byte to the last.
  AddressRange span() const;
  /// The loaded bytes from an address to the end of its segment.
  std::string_view loaded_from(Address address) const;

  /// In hex, or empty.
  const std::string& build_id() const { return build_id_; }
  const Fingerprint& fingerprint() const { return fingerprint_; }

  /// False once the file has been overwritten in place, as `cp` does. Reading it could then crash us.
  bool is_intact() const;

 private:
  ElfFile() = default;
  bool read_headers();
  void read_fingerprint();

  Descriptor file_;
  std::string image_;
  struct stat status_ {};
  Elf* elf_ = nullptr;
  std::string_view bytes_;
  bool relocatable_ = false;
  Address entry_point_ = 0;
  std::vector<Segment> segments_;
  std::vector<Section> sections_;
  std::string build_id_;
  Fingerprint fingerprint_;
};

std::string to_hex(std::string_view bytes);

}  // namespace stackshot
