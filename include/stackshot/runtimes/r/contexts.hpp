#pragma once

// What is read of R while its thread is still. Code does not change, so only its address is taken.

#include <map>
#include <vector>

#include "stackshot/runtimes/r/naming.hpp"
#include "stackshot/runtimes/r/positions.hpp"
#include "stackshot/runtimes/r/reader.hpp"

namespace stackshot::r {

/// A call of a function, a call of eval(), or the top level.
struct Evaluation {
  enum class Kind : std::uint32_t { own_function, library_function, eval, top_level };

  Kind kind = Kind::top_level;
  std::uint32_t callee = 0;  // A function's number in Naming.
  Address anchor = 0;        // On the C stack, inside the native frame that runs it. 0 for the main loop.
  Address environment = 0;
  Address callers_environment = 0;
  Address formals = 0;
  Address code = 0;
  Address arguments = 0;
  Span definition;

  /// The argument that it is evaluating for a caller, or zeros. What follows is then of that code.
  Address promise_code = 0;
  Address promise_environment = 0;

  Span position;
  Address bytecode = 0;  // The last to have run, which may be a caller's.
  Address instruction = 0;
  Address operand = 0;  // In the innermost, the last that the instruction was given. Most are made anew.
  Address inner_call = 0;
  /// Its part of R's stack of protected objects, on which the interpreter leaves what it is evaluating.
  std::uint32_t protected_from = 0;
  std::uint32_t protected_to = 0;

  bool is_function() const { return kind == Kind::own_function || kind == Kind::library_function; }
};

class ContextReader {
 public:
  /// All outlive it.
  ContextReader(const Interpreter& interpreter, BulkReader& memory, Heap& heap, Naming& naming);

  /// The outermost first.
  std::vector<Evaluation> evaluations(const Snapshot& snapshot);
  std::vector<Address> protected_objects();

 private:
  void describe_callee(Evaluation& evaluation, Address function, Address call);
  void describe_position(Evaluation& evaluation, const Position& position, Address pending);
  std::string name_in(const Object& call);
  const std::string& package_of(Address environment);
  Span numbered(Span span);
  std::uint32_t protected_count();

  const Interpreter* r_;
  BulkReader* memory_;
  Heap* heap_;
  Naming* naming_;
  Locator locator_;
  // These hold for one pass, since R may then free the objects.
  std::map<Address, std::string> packages_;
  std::map<Address, std::uint32_t> source_numbers_;
};

/// The values of a function's parameters, as they are now.
std::vector<Argument> arguments_of(Heap& heap, const Evaluation& evaluation);

}  // namespace stackshot::r
