// Variant I: two words lie at the thread pointer, the variables above them, and glibc's descriptor below.

#include "stackshot/arch/thread_storage.hpp"

#include <algorithm>

namespace stackshot::arch {
namespace {

using Pair = std::array<Address, 2>;

std::optional<Address> pointer_at(Address address, const ReadMemory& memory) {
  return value_at<Address>(memory(address, sizeof(Address)), 0);
}

/// `index` is the address of a module's number and an offset in its block.
std::optional<Address> indexed_variable(Address index, Address thread_pointer, const ReadMemory& memory) {
  const auto [module, offset] = value_at<Pair>(memory(index, sizeof(Pair)), 0).value_or(Pair());
  const auto blocks = pointer_at(thread_pointer, memory);
  const auto block = blocks ? pointer_at(*blocks + module * sizeof(Pair), memory) : std::nullopt;
  return block ? std::optional(*block + offset) : std::nullopt;
}

}  // namespace

Address program_storage_offset(const Elf64_Phdr& segment) {
  const Address alignment = std::max<Address>(segment.p_align, 1);
  return sizeof(Pair) + ((segment.p_vaddr - sizeof(Pair)) & (alignment - 1));
}

bool leads_to_thread_variable(std::uint32_t relocation) {
  return relocation == R_AARCH64_TLSDESC || relocation == R_AARCH64_TLS_DTPMOD;
}

std::optional<Address> thread_variable(std::uint32_t relocation, Address slot, Address thread_pointer,
                                       const ReadMemory& memory) {
  if (relocation != R_AARCH64_TLSDESC) return indexed_variable(slot, thread_pointer, memory);
  // A descriptor is a function and its argument: a distance from the thread pointer where the loader had room
  // there, or else the address of an index. No heap lies as low as the first can reach.
  constexpr Address kLowestHeap = 4 << 20;
  const auto argument = pointer_at(slot + sizeof(Address), memory);
  if (!argument) return std::nullopt;
  return *argument < kLowestHeap ? thread_pointer + *argument
                                 : indexed_variable(*argument, thread_pointer, memory);
}

Address id_in_descriptor() { return 0xd0; }

// Its table of thread-specific data starts with the address of the block just before it.
bool is_thread_descriptor(Address address, const ReadMemory& memory) {
  constexpr Address kFirstBlock = 0x110, kTable = 0x310;
  return pointer_at(address + kTable, memory) == address + kFirstBlock;
}

// Its size differs between releases.
std::optional<Address> descriptor_of(Address thread_pointer, const ReadMemory& memory) {
  for (Address size = 0x600; size <= 0x1000; size += sizeof(Pair)) {
    if (is_thread_descriptor(thread_pointer - size, memory)) return thread_pointer - size;
  }
  return std::nullopt;
}

}  // namespace stackshot::arch
