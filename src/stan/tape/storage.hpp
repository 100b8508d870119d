#pragma once

// Stan's AutodiffStackStorage: where a thread has it, and what it holds.

#include <functional>

#include "stackshot/capture/snapshot.hpp"
#include "stackshot/modules/module_finder.hpp"
#include "stackshot/stan/tape.hpp"

namespace stackshot {

inline constexpr std::size_t kWord = sizeof(Address);

/// Gives all the bytes that are asked for, or none.
using ReadMemory = std::function<std::string(Address address, std::size_t size)>;

/// One thread's tapes, which are nested in one array.
struct Tapes {
  Address slots = 0;
  std::uint64_t size = 0;
  std::vector<std::uint64_t> starts;  // Of the nested ones, in ascending order.

  /// The start of the tape that holds an index. For `size`, that of the innermost.
  std::uint64_t start_of(std::uint64_t index) const;
  /// The point before an index of the tape that begins at `start`.
  TapePoint point_at(std::uint64_t index, std::uint64_t start, const ReadMemory& read) const;
  std::optional<Address> vtable_at(std::uint64_t index, const ReadMemory& read) const;
};

class TapeStorage {
 public:
  /// Nothing where the module has no tape.
  static std::optional<TapeStorage> find(const PlacedModule& placed, const ProcessView& process);

  std::optional<Tapes> tapes(const Snapshot& snapshot, const ReadMemory& read) const;

 private:
  std::optional<Address> variable(const Snapshot& snapshot, const ReadMemory& read) const;

  // The variable that points to the storage is in one of three places.
  enum class Place : std::uint8_t { global, program_thread, library_thread };
  Place place_ = Place::global;
  Address address_ =
      0;  // Its own, its distance from the thread pointer, or that of the slot that leads to it.
  std::uint32_t relocation_ = 0;  // Of that slot.
};

}  // namespace stackshot
