#pragma once

#include <elf.h>
#include <unistd.h>

#include <array>
#include <bit>

#include "stackshot/arch/registers.hpp"
#include "stackshot/process/process_view.hpp"

namespace stackshot {

/// The unit of a process's mappings. An Arm kernel is built for 4, 16 or 64 KiB.
inline Address page_size_in(std::string_view auxiliary_vector) {
  for (ByteReader reader(auxiliary_vector); !reader.rest().empty();) {
    const auto [tag, value] = reader.read<std::array<Address, 2>>();
    if (tag == AT_PAGESZ && std::has_single_bit(value) && value <= arch::kLargestPageSize) return value;
  }
  return arch::kPageSize;
}

inline Address page_size_of(const ProcessView& process) {
  return process.is_still() ? page_size_in(process.auxiliary_vector())
                            : static_cast<Address>(::getpagesize());
}

}  // namespace stackshot
