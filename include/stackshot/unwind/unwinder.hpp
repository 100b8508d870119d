#pragma once

#include <map>
#include <memory>

#include "stackshot/modules/address_space.hpp"
#include "stackshot/modules/symbol_options.hpp"
#include "stackshot/unwind/frame_table.hpp"
#include "stackshot/unwind/raw_stack.hpp"

namespace stackshot {

inline constexpr std::size_t kMostFrames = 100'000;

struct Walk {
  RawStack stack;
  /// For each frame, as far as they are known. A frame's address (its CFA) is the next one's stack pointer.
  std::vector<arch::Registers> registers;
  std::vector<std::shared_ptr<CodeRegion>> regions;  // Those that the walk relied on.
  Address outermost_sp = 0;

  // What would have made for a better walk.
  bool lacked_register = false;
  std::optional<Address> lacked_memory;
};

class ModuleFrames;

/// Turns snapshots into stacks. Where it cannot be sure of the next frame, it stops and says why.
class Unwinder {
 public:
  /// The options say where debug files are, which may hold unwind tables.
  explicit Unwinder(SymbolOptions options = {}) : options_(std::move(options)) {}

  /// `initial_sp` is the stack pointer that the program started with: no frame lies outside it.
  Walk walk(const Snapshot& snapshot, AddressSpace& space, Address initial_sp);

  ModuleFrames& frames_of(const std::shared_ptr<const LoadedModule>& module);

 private:
  SymbolOptions options_;
  std::map<std::weak_ptr<const LoadedModule>, std::shared_ptr<ModuleFrames>, std::owner_less<>> frames_;
};

}  // namespace stackshot
