#pragma once

// Which expression runs, where R has kept no source references.

#include <map>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "stackshot/runtimes/r/contexts.hpp"
#include "stackshot/runtimes/r/syntax.hpp"

namespace stackshot::r {

/// One function or top-level expression, as R's memory holds it. Node 0 is the whole.
class LiveCode {
 public:
  /// `formals` is 0 unless it is a function.
  LiveCode(Heap& heap, Address formals, Address code);

  /// False once R has freed it, and put other code in its place.
  bool is_still_there(Heap& heap) const;

  const Syntax& syntax() const { return syntax_; }
  /// Every node that has the same code as this object, which is one of them. The compiler makes equal code
  /// one object, so its address proves no more. None where the object is no part of this code.
  std::vector<Id> like(Address object, const std::vector<Id>& within) const;

  /// The nodes under `roots` of which one is the innermost that is known to run.
  std::vector<Id> running(Heap& heap, const std::vector<Id>& roots, const Evaluation& evaluation,
                          std::span<const Address> protected_objects) const;

 private:
  std::vector<Id> compiled_at(Heap& heap, const std::vector<Id>& units, const Evaluation& evaluation) const;
  std::vector<Id> interpreted_at(std::vector<Id> nodes, std::span<const Address> objects) const;

  Syntax syntax_;
  std::unordered_map<Address, std::uint64_t> shapes_;
};

/// Reads each piece of code once.
class CodeCache {
 public:
  std::shared_ptr<const LiveCode> get(Heap& heap, Address formals, Address code);

 private:
  std::map<std::pair<Address, Address>, std::shared_ptr<const LiveCode>> known_;
  std::size_t nodes_ = 0;
};

}  // namespace stackshot::r
