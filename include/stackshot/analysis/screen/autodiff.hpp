#pragma once

// What the screen says of a Stan run where no model line does.

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "stackshot/analysis/screen/screen.hpp"
#include "stackshot/knowledge/stan.hpp"

namespace stackshot {

/// What a model line's reverse pass is spent in, such as "multiply (reverse)". `first` is the index in the
/// path of the frame just inside that line.
std::string reverse_call_name(const Profile& profile, const Path& path, std::size_t first);

class StanRun {
 public:
  explicit StanRun(const Profile& profile);

  /// What a stack in the reverse pass is working on. Nothing for any other stack, or where a model line has
  /// it, as a solver's line has the reverse passes that the solver runs.
  std::optional<std::string> reverse_step(const Path& path) const;
  /// For a model without lines: the part of the run that a stack is in, and the function that it calls there
  /// or nothing.
  std::optional<std::pair<std::string_view, std::string>> block_of(const Path& path) const;
  /// Whether an operator or a part of the run has the stack.
  bool covers(const Path& path) const;
  /// Fills `reverse_pass` and `operators`, and `blocks` for a model that was built without -g.
  void add_rows(Screen& screen) const;

 private:
  std::optional<std::size_t> part_entry(const Path& path) const;
  void add_blocks(std::vector<ScreenRow>& rows) const;
  bool is_in_solver(const Path& path, std::size_t gradient, std::size_t outer) const;
  std::string first_call(const Path& path, std::size_t end) const;

  const Profile& profile_;
  std::vector<StanGradient> gradients_;  // By site.
  bool has_gradient_ = false;
  std::vector<std::optional<std::string_view>> parts_;  // By site. Empty unless the model lacks lines.
};

}  // namespace stackshot
