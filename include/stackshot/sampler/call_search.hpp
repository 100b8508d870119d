#pragma once

// Finds the call that a thread in the kernel is in, from its stack alone. The stack holds the return address
// of that call among many stale ones. A word is believed only where the instruction before it calls a
// function that enters the kernel, a walk from it is whole, and each call on that walk can lead to the frame
// inside it. Nor is it believed if it was there too at the last tick, when the thread was somewhere else.

#include "stackshot/sampler/callees.hpp"

namespace stackshot {

class CallSearch {
 public:
  /// Both outlive this object.
  CallSearch(Unwinder& unwinder, AddressSpace& space)
      : unwinder_(&unwinder), space_(&space), callees_(unwinder, space) {}

  /// Gives the snapshot the registers at that function's entry, and the call's number where it has only one.
  /// False where no word is believed, or two that cannot both be true. `is_long` says that the thread stayed
  /// in the kernel during the copy, so that a call of any of the C library's functions will do.
  bool find(Snapshot& snapshot, bool is_long, const Snapshot& last_tick, Address initial_sp);

 private:
  /// The registers of each frame, innermost first.
  using Chain = std::vector<arch::Registers>;

  std::optional<Chain> chain_from(Snapshot& snapshot, Address slot, Address word, bool is_long,
                                  Address initial_sp);
  bool outlasts_its_call(const Chain& chain, const Snapshot& tick, Address initial_sp);
  bool leads_inwards(const Walk& walk);
  bool is_in_c_library(Address address);
  arch::Registers entry_to_show(const Chain& chain);

  Unwinder* unwinder_;
  AddressSpace* space_;
  Callees callees_;
};

}  // namespace stackshot
