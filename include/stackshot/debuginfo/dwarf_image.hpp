#pragma once

// libdw reads only an ELF file's sections. To give it ones that we have decompressed or cut from a package,
// we make that file ourselves.

#include <elfutils/libdw.h>

#include <map>
#include <memory>
#include <string>
#include <string_view>

namespace stackshot {

using SectionBytes = std::map<std::string, std::string_view>;

/// An ELF file of those of these sections that are not empty.
std::string elf_image(const SectionBytes& sections);

/// A libdw handle that shares nothing with any other. It does not copy the bytes, which must outlive it.
class DwarfImage {
 public:
  explicit DwarfImage(const SectionBytes& sections);
  DwarfImage(const DwarfImage&) = delete;

  /// Null where libdw refuses the sections.
  Dwarf* get() const { return dwarf_.get(); }

 private:
  std::string headers_;
  std::unique_ptr<Elf, int (*)(Elf*)> elf_;
  std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_;
};

template <typename Value>
void append_bytes(std::string& bytes, const Value& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace stackshot
