#include "stackshot/arch/copies.hpp"

#include "encoding.hpp"

namespace stackshot::arch {

bool has_register_copy(std::string_view code, int from, int to) {
  // The code ends inside an instruction, and need not start with one, so every byte is tried.
  for (Address at = 0; at < code.size(); ++at) {
    const Encoding one = Encoding::at(code, at);
    if (one.is(0x2a00'03e0, 0x7fe0'ffe0) && one.m() == from && one.d() == to) return true;  // mov, of w or x
  }
  return false;
}

}  // namespace stackshot::arch
