#include "stackshot/runtimes/r/running.hpp"

#include <algorithm>
#include <cmath>

namespace stackshot::r {
namespace {

using Form = Syntax::Form;

/// As Tokens spells a literal. No text holds any other object.
std::string spelling_of(Heap& heap, const Object& object) {
  if (object.type == Type::symbol) return std::string(heap.symbol_name(object.address));
  if (object.type == Type::nil) return "NULL";
  if (object.type <= Type::call || object.length() != 1) return "(object)";
  if (object.type == Type::strings)
    return heap.is_missing_string(object) ? "NA" : spell_string(heap.string(object));
  if (const auto integer = heap.integer(object, 0)) {
    if (is_missing(*integer)) return "NA";
    return object.type == Type::integers ? spell_number(*integer) : *integer != 0 ? "TRUE" : "FALSE";
  }
  const auto number = heap.number(object, object.type == Type::complexes ? 1 : 0);
  if (!number) return "(object)";
  if (is_missing(heap.number(object).value_or(0))) return "NA";
  return std::isnan(*number) ? "NaN" : std::isinf(*number) ? "Inf" : spell_number(*number);
}

Expression read_expression(Heap& heap, const Object& object, std::uint32_t depth);

void add_parts(Heap& heap, Address first, Expression& call, std::uint32_t depth) {
  for (const Object& pair : heap.pairs(first)) {
    call.parts.push_back(read_expression(heap, heap.at(pair.first), depth + 1));
    call.parts.back().tag = heap.symbol_name(pair.third);
  }
}

Expression read_function(Heap& heap, Address formals, Address body, std::uint32_t depth) {
  Expression function{.parts = {{.text = "function"}, {.parts = {{.text = std::string(kFormals)}}}}};
  add_parts(heap, formals, function.parts[1], depth + 1);
  function.parts.push_back(read_expression(heap, heap.source_of(heap.at(body)), depth + 1));
  return function;
}

Expression read_expression(Heap& heap, const Object& object, std::uint32_t depth) {
  Expression expression;
  if (object.type != Type::call || depth > kDeepestExpression) {
    expression.text = spelling_of(heap, object);
  } else if (heap.symbol_name(object.first) == "function") {
    const Object formals = heap.at(object.second);
    expression = read_function(heap, formals.first, heap.at(formals.second).first, depth);
  } else {
    add_parts(heap, object.address, expression, depth);
    const Object name = heap.at(object.first);
    const Object bound = name.type == Type::symbol ? heap.at(name.second) : Object();
    if (bound.type == Type::special || bound.type == Type::builtin) expression.primitive = bound.address;
  }
  expression.address = object.address;
  return expression;
}

/// The compiler's record of the expression that each instruction belongs to.
class Instructions {
 public:
  Instructions(Heap& heap, Address bytecode)
      : heap_(&heap),
        constants_(heap.at(heap.at(bytecode).second)),
        table_(heap.location_table(constants_, "expressionsIndex")) {}

  /// Also false for one before the first, which wraps round.
  bool has(Address instruction) const { return instruction < table_.length(); }
  Address expression_at(Address instruction) const {
    return heap_->element(constants_, static_cast<Address>(heap_->integer(table_, instruction).value_or(-1)))
        .address;
  }

 private:
  Heap* heap_;
  Object constants_;
  Object table_;
};

/// Whether all the instructions of one node come before all those of another.
bool is_compiled_before(const Syntax& syntax, Id one, Id other) {
  if (syntax[one].end > other) return false;
  while (!syntax.holds(one, other)) one = syntax[one].parent;
  return syntax[one].form == Form::block || syntax[one].form == Form::condition;
}

/// The outermost call around a node that takes its value, and so has an instruction after the node's.
Id consumer_of(const Syntax& syntax, Id node, const std::vector<Id>& units) {
  for (Id outer = node; !std::ranges::binary_search(units, outer);) {
    outer = syntax[outer].parent;
    const Form form = syntax[outer].form;
    if (form == Form::call || form == Form::assignment) {
      node = outer;
    } else if (form != Form::parentheses) {
      break;
    }
  }
  return node;
}

/// The innermost call around a node that starts with an instruction of its own, to find or make a closure. If
/// the node is compiled apart, as a promise or a body, no such instruction comes just before it.
Id opener_of(const Syntax& syntax, Id node, const std::vector<Id>& units) {
  for (Id outer = node; !std::ranges::binary_search(units, outer);) {
    outer = syntax[outer].parent;
    if (syntax[outer].primitive == 0 && !syntax.holds(outer + 1, node)) return outer;
  }
  return node;
}

}  // namespace

LiveCode::LiveCode(Heap& heap, Address formals, Address code) {
  syntax_.add(formals != 0 ? read_function(heap, formals, code, 0) : read_expression(heap, heap.at(code), 0));
  for (Id id = 0; id < syntax_.size(); ++id) shapes_.emplace(syntax_[id].address, syntax_[id].shape);
  shapes_.erase(0);
}

/// Other code would need each of the first calls at the same address, with the same parts.
bool LiveCode::is_still_there(Heap& heap) const {
  constexpr Id kChecked = 64;
  for (Id id = 0; id < std::min(kChecked, syntax_.size()); ++id) {
    const Syntax::Node& node = syntax_[id];
    if (node.address == 0 || node.form == Form::leaf || node.form == Form::function) continue;
    Id part = id + 1;
    for (const Object& pair : heap.pairs(node.address)) {
      if (part == node.end || pair.first != syntax_[part].address) return false;
      part = syntax_[part].end;
    }
    if (part != node.end) return false;
  }
  return true;
}

std::shared_ptr<const LiveCode> CodeCache::get(Heap& heap, Address formals, Address code) {
  constexpr std::size_t kMostNodes = 200'000;
  if (nodes_ > kMostNodes) *this = {};
  auto& known = known_[{formals, heap.source_of(heap.at(code)).address}];
  if (!known || !known->is_still_there(heap)) {
    known = std::make_shared<const LiveCode>(heap, formals, code);
    nodes_ += known->syntax().size();
  }
  return known;
}

std::vector<Id> LiveCode::like(Address object, const std::vector<Id>& within) const {
  const auto known = shapes_.find(object);
  return known == shapes_.end() ? std::vector<Id>() : syntax_.find_shape(within, known->second);
}

std::vector<Id> LiveCode::running(Heap& heap, const std::vector<Id>& roots, const Evaluation& evaluation,
                                  std::span<const Address> protected_objects) const {
  const std::vector<Id> units = like(heap.source_of(heap.at(evaluation.bytecode)).address, roots);
  if (!units.empty()) return compiled_at(heap, units, evaluation);
  const std::size_t end = std::min<std::size_t>(evaluation.protected_to, protected_objects.size());
  const std::size_t start = std::min<std::size_t>(evaluation.protected_from, end);
  const std::vector<Id> nodes = interpreted_at(roots, protected_objects.subspan(start, end - start));
  return interpreted_at(nodes, {&evaluation.inner_call, 1});
}

/// The interpreter protects each function that it is about to call, and a special form's call too. What is
/// no part of this code is somebody's data.
std::vector<Id> LiveCode::interpreted_at(std::vector<Id> nodes, std::span<const Address> objects) const {
  for (const Address object : objects) {
    std::vector<Id> inner = syntax_.find(nodes, [&](const Syntax::Node& node) {
      return object != 0 && node.form != Form::leaf && (node.address == object || node.primitive == object);
    });
    if (!inner.empty()) nodes = std::move(inner);
  }
  return nodes;
}

/// An instruction names its expression, but `x` or `f(i)` may stand in many places. The instructions around
/// it tell which.
std::vector<Id> LiveCode::compiled_at(Heap& heap, const std::vector<Id>& units,
                                      const Evaluation& evaluation) const {
  const Instructions instructions(heap, evaluation.bytecode);
  const auto nodes_at = [&](Address at) { return like(instructions.expression_at(at), units); };
  // What the compiler made up, as for x[i] <- y, comes before an instruction of the statement itself.
  Address here = evaluation.instruction;
  std::vector<Id> nodes;
  while (instructions.has(here) && (nodes = nodes_at(here)).empty()) ++here;
  if (nodes.empty()) return units;

  // Whether the instructions from here stay inside a node until one is that node's own.
  const auto reaches = [&](Id outer, int step) {
    for (Address at = here; instructions.has(at); at += static_cast<Address>(step)) {
      const auto shape = shapes_.find(instructions.expression_at(at));
      if (shape == shapes_.end()) continue;
      if (shape->second == syntax_[outer].shape) return true;
      if (syntax_.find_shape({outer}, shape->second).empty()) break;
    }
    return false;
  };
  const auto nearest_unique = [&](int step) -> std::optional<Id> {
    for (Address at = here; instructions.has(at); at += static_cast<Address>(step)) {
      if (const std::vector<Id> found = nodes_at(at); found.size() == 1) return found[0];
    }
    return std::nullopt;
  };
  const std::optional<Id> before = nearest_unique(-1);
  const std::optional<Id> after = nearest_unique(1);
  std::vector<Id> possible = nodes;
  std::erase_if(possible, [&](Id node) {
    return (before && is_compiled_before(syntax_, node, *before)) ||
           (after && is_compiled_before(syntax_, *after, node)) ||
           !reaches(consumer_of(syntax_, node, units), 1) || !reaches(opener_of(syntax_, node, units), -1);
  });
  return possible.empty() ? nodes : possible;
}

}  // namespace stackshot::r
