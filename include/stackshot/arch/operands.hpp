#pragma once

#include <optional>

#include "stackshot/arch/registers.hpp"

namespace stackshot::arch {

/// What a system call's arguments say of the thing that it acts on.
struct Operands {
  std::optional<int> descriptor;
  std::optional<Address> path;
  AddressRange socket_address;
  std::optional<Address> lone_pollfd;

  // How much it asks for: one of these.
  std::optional<std::uint64_t> bytes;
  AddressRange iovecs;
  std::optional<Address> msghdr;
};

Operands operands_of(const Syscall& call);

}  // namespace stackshot::arch
