#pragma once

#include <map>
#include <set>

#include "stackshot/unwind/unwinder.hpp"

namespace stackshot {

/// Where one process's calls lead, as its code shows. Addresses are the process's own.
class Callees {
 public:
  /// What a function can do without a further call, taking in those that it jumps to.
  struct Reach {
    std::set<Address> functions;
    bool is_open = false;  // It has a jump that may lead anywhere.
    bool enters_kernel = false;
    std::set<std::optional<long>> calls;  // Their numbers.
  };

  /// Both outlive this object.
  Callees(Unwinder& unwinder, AddressSpace& space) : unwinder_(&unwinder), space_(&space) {}

  /// Null outside the code of a file.
  const LoadedModule* module_at(Address address);
  std::optional<Address> function_at(Address address);
  /// The function that is called just before an address. Nothing where no call is, or it is through a
  /// pointer.
  std::optional<Address> called_before(Address address);
  const Reach& reach_of(Address function);

 private:
  std::optional<PlacedModule> placed_at(Address address);
  std::optional<AddressRange> range_at(const PlacedModule& placed, Address address);
  Address past_stub(Address target);
  void add_function(Address function, Reach& reach);

  Unwinder* unwinder_;
  AddressSpace* space_;
  std::map<Address, Reach> reaches_;
  Time known_as_of_;
};

}  // namespace stackshot
