#pragma once

// ELF files as a process has loaded them (System V gABI, "Program Header").

#include <elf.h>

#include <string>
#include <vector>

#include "stackshot/process/process_view.hpp"

namespace stackshot {

struct LoadedHeaders {
  Address bias = 0;
  std::vector<Elf64_Phdr> segments;  // Empty where there is no ELF header.
};

/// For the file whose first byte is mapped at `start`.
LoadedHeaders headers_in_memory(const ProcessView& process, Address start);

/// That file, put together again. It ends where memory first fails, so a core gives little but its headers.
std::string image_in_memory(const ProcessView& process, Address start);

}  // namespace stackshot
