#pragma once

// What lies around the thread pointer: "ELF Handling For Thread-Local Storage", and glibc's `struct pthread`.

#include "stackshot/arch/stop.hpp"

namespace stackshot::arch {

/// From the thread pointer to the program's own thread-local variables, given its PT_TLS.
Address program_storage_offset(const Elf64_Phdr& segment);

/// Whether the loader fills the slot of a relocation of this type with the way to a thread-local variable.
bool leads_to_thread_variable(std::uint32_t relocation);
/// One thread's copy of the variable that such a slot leads to.
std::optional<Address> thread_variable(std::uint32_t relocation, Address slot, Address thread_pointer,
                                       const ReadMemory& memory);

/// The place in a thread's descriptor of the id that it has in its own PID namespace.
Address id_in_descriptor();
bool is_thread_descriptor(Address address, const ReadMemory& memory);
std::optional<Address> descriptor_of(Address thread_pointer, const ReadMemory& memory);

}  // namespace stackshot::arch
