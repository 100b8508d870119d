#pragma once

#include <map>
#include <set>
#include <span>
#include <string>

#include "stackshot/debuginfo/source_frame.hpp"
#include "stackshot/recording/recording.hpp"

namespace stackshot {

/// Which of the functions that share some code a call is of. Empty unless it is exactly one of them.
std::string_view called_among(std::span<const std::string_view> symbols, const SourceFrame& callee);

/// The stacks that pass through folded code whose caller does not tell which function it called.
class FoldedDoubts {
 public:
  void add(Id stack, const std::string& shown, std::span<const std::string_view> symbols);

  /// Names the functions with the most samples. Empty where there is no doubt.
  std::string note(const Recording& recording) const;

 private:
  struct Doubt {
    std::string others;
    std::set<Id> stacks;
  };

  std::map<std::string, Doubt> by_name_;
};

}  // namespace stackshot
