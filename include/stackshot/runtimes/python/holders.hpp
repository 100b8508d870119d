#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string_view>
#include <tuple>

#include "stackshot/process/process_view.hpp"
#include "stackshot/runtimes/python/objects.hpp"
#include "stackshot/support/clock.hpp"

namespace stackshot::python {

/// Whom a thread waits for in Python's own library: the thread that it joins, the child in subprocess, or the
/// holder of a lock of the threading module.
class Holders : public std::enable_shared_from_this<Holders> {
 public:
  using Holder = std::function<std::optional<pid_t>()>;

  /// The process outlives this.
  Holders(const ProcessView& process, const Layout& layout);

  /// For a frame of a waiting thread, by its function's full name. Nothing where that waits for nobody's end.
  std::optional<pid_t> awaited_in(std::string_view function, Address frame);
  /// For the innermost frame of a thread that waits on a futex.
  Holder of_lock(Address interpreter, Address frame, Address futex);

 private:
  /// A lock, and the frame and instruction at which a thread has waited for it.
  using Entrance = std::tuple<Address, Address, Address>;

  void start();
  std::vector<Address> values_of(Address frame);
  Entrance entrance(Address lock, Address frame);
  bool is_exit_of(Address object, Address lock);
  bool is_inside(Address state, Address lock);
  std::optional<pid_t> holder_of(Address interpreter, Address lock, bool is_reentrant);

  const ProcessView& process_;
  Layout layout_;
  BulkReader memory_;
  Objects objects_;
  Footprint footprint_;
  std::set<Entrance> entrances_;

  // All the waiters of one instant share one search.
  Address last_lock_ = 0;
  Time searched_;
  std::optional<pid_t> last_holder_;
};

}  // namespace stackshot::python
