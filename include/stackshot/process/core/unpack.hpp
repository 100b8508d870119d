#pragma once

#include <string>

#include "stackshot/support/descriptor.hpp"

namespace stackshot {

/// Where zstd, lz4, xz or gzip has compressed a file, a nameless one with its contents, and otherwise none.
/// That takes no space for pages of zeros. A file that is cut short gives what it has, and one that holds no
/// ELF file only its start. Throws Error, which names `path`.
Descriptor unpack_core(int file, const std::string& path);

}  // namespace stackshot
