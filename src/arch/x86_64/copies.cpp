#include "stackshot/arch/copies.hpp"

#include <array>
#include <cstddef>

namespace stackshot::arch {

// MOV r/m, r as compilers encode it: a REX prefix where one is needed, 0x89, and ModR/M. Intel SDM volume 2,
// sections 2.1.5 and 2.2.1.
bool has_register_copy(std::string_view code, int from, int to) {
  constexpr std::array<unsigned, 16> kEncoding = {0, 2, 1, 3, 6, 7, 5, 4, 8, 9, 10, 11, 12, 13, 14, 15};
  if (from < 0 || to < 0 || from >= std::ssize(kEncoding) || to >= std::ssize(kEncoding)) return false;
  const unsigned source = kEncoding[static_cast<std::size_t>(from)],
                 target = kEncoding[static_cast<std::size_t>(to)];
  const auto byte = [&](std::size_t at) -> unsigned { return static_cast<unsigned char>(code[at]); };
  const unsigned extension = (source >> 3) << 2 | target >> 3;
  for (std::size_t at = 0; at + 1 < code.size(); ++at) {
    if (byte(at) != 0x89 || byte(at + 1) != (0xc0 | (source & 7) << 3 | (target & 7))) continue;
    const bool has_prefix = at > 0 && (byte(at - 1) & 0xf0) == 0x40;
    if ((has_prefix ? byte(at - 1) & 5 : 0) == extension) return true;
  }
  return false;
}

}  // namespace stackshot::arch
