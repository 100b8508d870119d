#pragma once

#include <vector>

#include "stackshot/arch/stop_effects.hpp"
#include "stackshot/arch/stub.hpp"
#include "stackshot/support/clock.hpp"

namespace stackshot {

/// The memory of a send or a receive.
struct Pieces {
  Address array = 0;  // Where the program has them, unless it gave one buffer.
  std::vector<iovec> list;

  std::uint64_t bytes() const;
};

/// Writes down the stub's steps. Each is reached only if those before it did all that they were asked.
class StubSteps {
 public:
  /// `total` is the count that the call has given so far, and `sp` the program's.
  StubSteps(arch::StubWork& work, const arch::Syscall& call, long total, Address sp);

  /// Where the target will have this member of the work.
  template <typename Member>
  Address place_of(const Member& member) const {
    return work_.sp + offsetof(arch::StubFrame, work) + reinterpret_cast<Address>(&member) -
           reinterpret_cast<Address>(&work_);
  }

  /// Notes the deadline for later stops, and gives the place of a timespec with the time that is left.
  Address time_until(Time deadline);
  Duration time_left() const;
  Address ring_arguments(const std::array<std::uint64_t, 3>& arguments);

  /// A call whose result adds to the total.
  void add_last(const arch::Syscall& call);
  /// A call that adds nothing, after which the stub goes on if these bits of its result are 0.
  void add_preparation(const arch::Syscall& call, std::uint32_t result_bits);
  /// Waits for the call's descriptor, up to any deadline. The stub gives up on the events in `failures`.
  void add_poll(short events, short failures);
  /// Moves these bytes of the pieces. They count in the total, or else in the message's length at `length`.
  void add_bytes(const Pieces& pieces, AddressRange bytes, std::optional<Address> length = {});
  /// Keeps the stub from going past the last step.
  void close();

 private:
  arch::StubStep& add(const arch::Syscall& call);
  void add_vector(arch::Syscall call, Address array, std::size_t count, AddressRange bytes,
                  std::optional<Address> length);

  arch::StubWork& work_;
  const arch::StopEffect& effect_;
  std::size_t steps_ = 0, parts_ = 0, headers_ = 0;
};

}  // namespace stackshot
