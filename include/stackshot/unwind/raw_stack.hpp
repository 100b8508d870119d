#pragma once

#include <memory>
#include <string>
#include <vector>

#include "stackshot/modules/module_finder.hpp"
#include "stackshot/recording/recording.hpp"

namespace stackshot {

struct RawFrame {
  const LoadedModule* module = nullptr;
  Address address = 0;  // As the module numbers it; inside the call for a caller.
  bool is_call = false;
  FrameRole role = FrameRole::plain;

  auto operator<=>(const RawFrame&) const = default;
};

struct ScriptFunction {
  Language language = Language::python;
  std::string name;
  std::string file;        // Empty where it is unknown.
  std::uint32_t line = 0;  // Where it is defined.
};

struct ScriptFrame {
  std::shared_ptr<const ScriptFunction> function;  // Equal functions are one object.
  std::uint32_t line = 0;                          // 0 where it is unknown.
  /// It lies just inside the native frame with this index, and is in that frame's module.
  std::uint32_t native_level = 0;

  auto operator<=>(const ScriptFrame&) const = default;
};

/// A stack as addresses in modules, before any symbol work.
struct RawStack {
  std::vector<RawFrame> frames;  // Innermost first.
  StackEnd end = StackEnd::complete;
  std::string reason;
  std::vector<std::shared_ptr<const LoadedModule>> modules;  // Keeps the frames' modules open.
  std::vector<ScriptFrame> scripts;                          // Innermost first.

  auto operator<=>(const RawStack&) const = default;
};

}  // namespace stackshot
