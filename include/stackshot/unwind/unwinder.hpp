#pragma once

#include <map>
#include <memory>

#include "stackshot/modules/address_space.hpp"
#include "stackshot/modules/symbol_options.hpp"
#include "stackshot/unwind/frame_table.hpp"
#include "stackshot/unwind/raw_stack.hpp"

namespace stackshot {

inline constexpr std::size_t kMostFrames = 100'000;

/// How far a script frame has got. Each value is 0 where it is unknown.
struct ScriptProgress {
  std::uint64_t activation = 0;  // Stays the same for as long as this run of the function lasts.
  std::uint64_t place = 0;       // Its instruction, or its call. Stays the same until that call returns.
  std::uint64_t mark = 0;        // Anything else that cannot change until then, such as a hash of its loops.
};

struct Walk {
  RawStack stack;
  /// For each frame, as far as they are known. A frame's address (its CFA) is the next one's stack pointer.
  std::vector<arch::Registers> registers;
  std::vector<std::shared_ptr<CodeRegion>> regions;  // Those that the walk relied on.
  Address outermost_sp = 0;
  /// One for each of `stack.scripts`, where those are all there and of one moment. Otherwise none.
  std::vector<ScriptProgress> script_progress;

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
