#include "stackshot/runtimes/r/syntax.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <set>

namespace stackshot::r {
namespace {

std::string ascii_of(std::string_view bytes) {
  std::string ascii;
  std::ranges::copy_if(bytes, std::back_inserter(ascii),
                       [](char letter) { return static_cast<unsigned char>(letter) < 0x80; });
  return ascii;
}

std::uint64_t mixed(std::uint64_t shape, std::uint64_t more) {
  shape = (shape ^ more) * 0x9e3779b97f4a7c15;
  return shape ^ shape >> 29;
}

Syntax::Form form_of(const Expression& expression) {
  using Form = Syntax::Form;
  if (expression.parts.empty()) return Form::leaf;
  const std::string& name = expression.parts[0].text;
  if (name == "(") return Form::parentheses;
  if (name == "{") return Form::block;
  if (name == "if") return Form::condition;
  if (name == "switch") return Form::choice;
  if (name == "function") return Form::function;
  return name == "<-" || name == "=" || name == "<<-" ? Form::assignment : Form::call;
}

}  // namespace

std::string spell_string(std::string_view bytes) { return '"' + ascii_of(bytes); }

std::string spell_number(double value) { return fmt::format("#{:.11e}", value); }

std::uint64_t Syntax::shape_of_symbol(std::string_view name) { return std::hash<std::string_view>()(name); }

Id Syntax::add(const Expression& expression) {
  const Id id = size();
  nodes_.push_back({.address = expression.address,
                    .primitive = expression.primitive,
                    .parent = id,
                    .line = expression.line,
                    .form = form_of(expression)});
  std::uint64_t shape = shape_of_symbol(expression.text);
  for (const Expression& part : expression.parts) {
    const Id inner = add(part);
    nodes_[inner].parent = id;
    shape = mixed(mixed(shape, shape_of_symbol(part.tag)) + 1, nodes_[inner].shape);
  }
  nodes_[id].shape = shape;
  nodes_[id].end = size();
  return id;
}

Id Syntax::last_part(Id id) const {
  Id part = nodes_[id].end - 1;
  while (part != id && nodes_[part].parent != id) part = nodes_[part].parent;
  return part;
}

std::vector<Id> Syntax::find_shape(const std::vector<Id>& roots, std::uint64_t shape) const {
  return find(roots, [&](const Node& node) { return node.shape == shape; });
}

std::vector<std::uint32_t> Syntax::lines_of(const std::vector<Id>& nodes) const {
  const auto lines_under = [&](Id id) {
    return std::ranges::minmax_element(nodes_.begin() + id, nodes_.begin() + nodes_[id].end, {}, &Node::line);
  };
  std::set<std::uint32_t> lines;
  std::set<Id> statements;
  for (Id id : nodes) {
    if (nodes_[id].form == Form::block && lines_under(id).max->line != nodes_[id].line) return {};
    lines.insert(nodes_[id].line);
    while (!is_outermost(id) && nodes_[nodes_[id].parent].form != Form::block) id = nodes_[id].parent;
    statements.insert(id);
  }
  if (lines.size() > 1 && statements.size() == 1) return {lines_under(*statements.begin()).min->line};
  return {lines.begin(), lines.end()};
}

}  // namespace stackshot::r
