#pragma once

// R code as a tree. A script's text and R's memory give the same tree for the same code, which is how a
// running expression is found in the text.

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "stackshot/recording/recording.hpp"
#include "stackshot/support/bytes.hpp"

namespace stackshot::r {

/// Deeper code gets no lines. It bounds our own recursion.
inline constexpr std::uint32_t kDeepestExpression = 400;

/// A call, whose first part is the function, or else a symbol or constant. `function` has two more parts: a
/// call of kFormals with the parameters, and the body.
struct Expression {
  std::string text;  // A symbol's name, or what spell_string() or spell_number() gives.
  std::string tag;   // The name that it has as an argument.
  std::vector<Expression> parts;
  std::uint32_t line = 0;  // In a text.
  std::string literal;     // A string in a text, whole.
  Address address = 0;     // In R's memory.
  Address primitive = 0;   // There too, the built-in function that a call names.
  std::uint32_t depth = 0;
};

inline constexpr std::string_view kFormals = "(formals)";

/// Only the ASCII letters count, so that the file's encoding does not.
std::string spell_string(std::string_view bytes);
/// R rounds the last digit in its own way, so only the leading ones count.
std::string spell_number(double value);

/// Expressions laid out in order, each node before its parts.
class Syntax {
 public:
  enum class Form : std::uint8_t { leaf, call, parentheses, block, condition, choice, function, assignment };

  struct Node {
    std::uint64_t shape = 0;  // Equal for equal code.
    Address address = 0;
    Address primitive = 0;
    Id parent = 0;  // Itself, for the outermost.
    Id end = 0;     // Of its parts.
    std::uint32_t line = 0;
    Form form = Form::leaf;
  };

  Id add(const Expression& expression);

  const Node& operator[](Id id) const { return nodes_[id]; }
  Id size() const { return static_cast<Id>(nodes_.size()); }
  bool holds(Id outer, Id inner) const { return outer <= inner && inner < nodes_[outer].end; }
  bool is_outermost(Id id) const { return nodes_[id].parent == id; }
  Id last_part(Id id) const;

  /// The nodes at or under these that pass a test.
  template <typename Test>
  std::vector<Id> find(const std::vector<Id>& roots, const Test& test) const {
    std::vector<Id> found;
    Id id = 0;
    for (const Id root : roots) {
      for (id = std::max(id, root); id < nodes_[root].end; ++id) {
        if (test(nodes_[id])) found.push_back(id);
      }
    }
    return found;
  }
  std::vector<Id> find_shape(const std::vector<Id>& roots, std::uint64_t shape) const;

  /// The lines on which these nodes stand, ascending. Nodes of one statement have its first line. None where
  /// one is a block of several lines, which says nothing of the line that runs.
  std::vector<std::uint32_t> lines_of(const std::vector<Id>& nodes) const;

  static std::uint64_t shape_of_symbol(std::string_view name);

 private:
  std::vector<Node> nodes_;
};

/// The expressions of an R script. One that cannot be parsed is left out.
std::vector<Expression> parse(std::string_view text, std::uint32_t first_line = 1);

}  // namespace stackshot::r
