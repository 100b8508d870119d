#pragma once

#include <span>
#include <vector>

#include "stackshot/runtimes/r/running.hpp"

namespace stackshot::r {

struct Frame {
  ScriptFrame script;
  std::size_t evaluation = 0;  // The one that it runs in.
  bool is_call = false;        // It is that evaluation's own function.
};

/// What frames_of() needs beside one moment's evaluations.
struct Lookup {
  Heap& heap;
  Naming& naming;
  Scripts& scripts;
  CodeCache& code;
  ScriptFunctions& functions;
  Remarks& remarks;
};

/// Gives evaluations their names and lines, the outermost first. A line comes from a source reference, or
/// else from the place in a script's text that has the same code.
std::vector<Frame> frames_of(std::span<const Evaluation> evaluations,
                             std::span<const Address> protected_objects, const Lookup& lookup);

}  // namespace stackshot::r
