#pragma once

// What an instruction does with addresses, which tells the parts of a frame that no callee can reach.

#include <optional>
#include <string_view>

#include "stackshot/arch/registers.hpp"

namespace stackshot::arch {

/// Without what a push, a pop, a call or a return does to the stack.
struct AddressUse {
  int base = -1;  // The register of its operand in memory, or -1.
  std::int32_t offset = 0;
  std::uint32_t size = 0;  // 0 where it only takes the address, or adds an index to it.
  bool reads = false;
  bool writes = false;
  RegisterSet values = 0;  // The registers that it reads for any other purpose than as that base.
};

/// For the instruction that `code` starts with. Nothing on a processor for which this is not worked out.
std::optional<AddressUse> address_use(std::string_view code);

}  // namespace stackshot::arch
