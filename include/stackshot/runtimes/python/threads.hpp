#pragma once

#include <array>
#include <map>
#include <optional>
#include <vector>

#include "stackshot/runtimes/bulk_reader.hpp"
#include "stackshot/runtimes/python/layout.hpp"

namespace stackshot::python {

/// Which thread states are whose. A thread has one for each interpreter that it has entered. Thread ids are
/// those of the process's own PID namespace.
class ThreadStates {
 public:
  ThreadStates(const Layout& layout, Address runtime) : layout_(layout), runtime_(runtime) {}

  /// Reads the states that are new since the last time, or with `all` every one.
  void update(BulkReader& memory, bool all);
  /// Newest first.
  std::vector<Address> of(BulkReader& memory, pid_t own_id) const;
  /// The interpreter lock that an address lies in.
  std::optional<Address> gil_around(Address address) const;

 private:
  struct State {
    Address pthread = 0;
    std::array<pid_t, 2> owners{};
  };

  void update_interpreter(BulkReader& memory, Address interpreter, std::vector<Address>& fresh);

  Layout layout_;
  Address runtime_;
  std::map<Address, State> states_;
  std::map<pid_t, std::vector<Address>> by_owner_;
  std::vector<Address> gils_;
};

/// The id by which we know the thread that holds an interpreter lock now.
std::optional<pid_t> gil_holder(const ProcessView& process, const Layout& layout, Address gil);

}  // namespace stackshot::python
