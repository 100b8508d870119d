#pragma once

#include <array>
#include <map>
#include <optional>
#include <vector>

#include "stackshot/runtimes/python/objects.hpp"

namespace stackshot::python {

/// Which thread states are whose. A thread has one for each interpreter that it has entered. Thread ids are
/// those of the process's own PID namespace.
class ThreadStates {
 public:
  struct State {
    Address address = 0;
    Address interpreter = 0;
    Address pthread = 0;
    std::array<pid_t, 2> owners{};
  };

  ThreadStates(const Layout& layout, Address runtime) : layout_(layout), runtime_(runtime) {}

  /// Reads the states that are new since the last time, or with `all` every one.
  void update(BulkReader& memory, bool all);
  /// Newest first.
  std::vector<State> of(BulkReader& memory, pid_t own_id) const;
  /// The interpreter lock that an address lies in.
  std::optional<Address> gil_around(Address address) const;

 private:
  void update_interpreter(BulkReader& memory, Address interpreter, std::vector<Address>& fresh);

  Layout layout_;
  Address runtime_;
  std::map<Address, State> states_;
  std::map<pid_t, std::vector<Address>> by_owner_;
  std::vector<Address> gils_;
};

/// The names that the threading module has for its threads.
class ThreadNames {
 public:
  /// Empty for a thread that Python has not named, and for the first thread while it has its usual name.
  std::string of(const Objects& objects, Modules& modules, const ThreadStates::State& state);

 private:
  Address active_ = 0;  // threading._active.
};

/// The id by which we know a thread, from the one in its own PID namespace, or from its pthread_t.
std::optional<pid_t> thread_numbered(const ProcessView& process, pid_t own_id);
std::optional<pid_t> thread_with_descriptor(const ProcessView& process, Address pthread);

/// The id by which we know the thread that holds an interpreter lock now.
std::optional<pid_t> gil_holder(const ProcessView& process, const Layout& layout, Address gil);

}  // namespace stackshot::python
