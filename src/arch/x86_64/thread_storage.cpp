// Variant II: the variables lie below the thread pointer, and glibc's descriptor starts at it.

#include "stackshot/arch/thread_storage.hpp"

#include <algorithm>

namespace stackshot::arch {
namespace {

std::optional<Address> pointer_at(Address address, const ReadMemory& memory) {
  return value_at<Address>(memory(address, sizeof(Address)), 0);
}

}  // namespace

Address program_storage_offset(const Elf64_Phdr& segment) {
  const Address alignment = std::max<Address>(segment.p_align, 1);
  return -(segment.p_memsz + (-(segment.p_vaddr + segment.p_memsz) & (alignment - 1)));
}

bool leads_to_thread_variable(std::uint32_t relocation) { return relocation == R_X86_64_DTPMOD64; }

std::optional<Address> thread_variable(std::uint32_t /*relocation*/, Address slot, Address thread_pointer,
                                       const ReadMemory& memory) {
  using Index = std::array<Address, 2>;
  const auto [module, offset] = value_at<Index>(memory(slot, sizeof(Index)), 0).value_or(Index());
  // glibc keeps the vector of blocks in the second word of the thread's control block, two words to a module.
  const auto blocks = pointer_at(thread_pointer + sizeof(Address), memory);
  const auto block = blocks ? pointer_at(*blocks + module * 2 * sizeof(Address), memory) : std::nullopt;
  return block ? std::optional(*block + offset) : std::nullopt;
}

Address id_in_descriptor() { return 0x2d0; }

bool is_thread_descriptor(Address address, const ReadMemory& memory) {
  constexpr Address kSelf = 16;
  return pointer_at(address, memory) == address && pointer_at(address + kSelf, memory) == address;
}

std::optional<Address> descriptor_of(Address thread_pointer, const ReadMemory& memory) {
  return is_thread_descriptor(thread_pointer, memory) ? std::optional(thread_pointer) : std::nullopt;
}

}  // namespace stackshot::arch
