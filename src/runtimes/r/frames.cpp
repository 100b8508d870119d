#include "stackshot/runtimes/r/frames.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "stackshot/knowledge/scripts.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/pattern.hpp"

namespace stackshot::r {
namespace {

using Kind = Evaluation::Kind;

/// How far out the function is sought in which a piece of code is written.
constexpr std::size_t kFarthestOwner = 200;
constexpr std::size_t kMostLinesNamed = 6;

/// What an evaluation runs: a function's body, or an expression that may be part of another's code.
struct Scope {
  std::shared_ptr<const LiveCode> code;
  std::vector<Place> places;  // Those in scripts that have the same code.
  std::vector<Id> running;
  std::size_t owner = 0;  // The evaluation whose code it is.
};

class FrameMaker {
 public:
  FrameMaker(std::span<const Evaluation> evaluations, std::span<const Address> objects, const Lookup& lookup)
      : all_(evaluations), objects_(objects), heap_(lookup.heap), lookup_(lookup) {}

  std::vector<Frame> frames() {
    for (std::size_t index = 0; index < all_.size(); ++index) {
      note_files_run_by(all_[index]);
      const std::optional<std::size_t> asker = asker_of(index);
      if (asker) {
        add_argument(index, *asker);
      } else {
        add_evaluation(index);
      }
    }
    std::vector<Frame> frames;
    for (const Made& made : made_) {
      frames.push_back(made.frame);
      if (made.choice) frames.push_back({{made.choice}, made.frame.evaluation});
    }
    return frames;
  }

 private:
  struct Made {
    Frame frame;
    std::size_t owner = 0;
    std::shared_ptr<const ScriptFunction> choice;  // Says which lines it may be on.
  };

  /// The nearest evaluation that passes a test, from this one outwards.
  template <typename Test>
  std::optional<std::size_t> outwards(std::size_t from, const Test& test) {
    for (std::size_t step = 0; step <= std::min(from, kFarthestOwner); ++step) {
      if (test(from - step)) return from - step;
    }
    return from > kFarthestOwner && test(0) ? std::optional<std::size_t>(0) : std::nullopt;
  }

  void note_files_run_by(const Evaluation& evaluation) {
    static const Pattern runs_file("(^|[:.])(source|knit|render)$");
    if (evaluation.kind != Kind::library_function ||
        !runs_file.matches(lookup_.naming.name_of(evaluation.callee)))
      return;
    for (const Object& argument : heap_.pairs(evaluation.arguments)) {
      const Object value = heap_.at(argument.first);
      lookup_.scripts.mention(heap_.string(value.type == Type::promise ? heap_.at(value.first) : value));
    }
  }

  /// The evaluation that wrote the argument which this one is evaluating.
  std::optional<std::size_t> asker_of(std::size_t index) {
    const Evaluation& evaluation = all_[index];
    if (heap_.source_of(heap_.at(evaluation.promise_code)).type != Type::call) return std::nullopt;
    return outwards(index,
                    [&](std::size_t at) { return all_[at].environment == evaluation.promise_environment; });
  }

  std::optional<std::size_t> definer_of(std::size_t index, const Span& span) {
    return outwards(index, [&](std::size_t at) { return all_[at].definition.holds(span); });
  }

  void add(std::size_t index, ScriptFrame frame, std::size_t owner, bool is_call) {
    made_.push_back({{std::move(frame), index, is_call}, owner});
  }

  void add_without_line(std::size_t index) {
    if (all_[index].kind != Kind::eval) add(index, {function_of(index)}, index, all_[index].is_function());
  }

  /// The line of the source reference, under the name of the function that it is written in.
  void add_referenced(std::size_t index, std::size_t outside_functions) {
    const Span& span = all_[index].position;
    const std::optional<std::size_t> definer = definer_of(index, span);
    if (all_[index].is_function() && definer != index) add_without_line(index);
    const std::uint32_t callee =
        definer ? all_[*definer].callee
                : lookup_.naming.number(
                      {.name = std::string(kTopLevel), .source = static_cast<std::uint32_t>(span.source)});
    add(index, lookup_.naming.frame_of(callee, span.line()), definer.value_or(outside_functions),
        definer == index);
  }

  void add_evaluation(std::size_t index) {
    const Evaluation& evaluation = all_[index];
    if (evaluation.position) return add_referenced(index, index);
    if (evaluation.kind == Kind::library_function || evaluation.definition) return add_without_line(index);
    const Scope& scope = scope_of(index);
    if (scope.places.empty()) return add_without_line(index);
    add_found(index, scope, function_of(evaluation.kind == Kind::eval ? scope.owner : index));
    made_.back().frame.is_call = evaluation.is_function();
  }

  /// R evaluates an argument inside whichever function first needs it. The time is that of the line on which
  /// the argument is written, which gets a frame there. The functions between only passed it on, so no line
  /// of theirs has that time.
  void add_argument(std::size_t index, std::size_t asker) {
    for (auto made = made_.rbegin(); made != made_.rend() && made->frame.evaluation > asker; ++made) {
      if (made->owner <= asker) continue;
      made->frame.script.line = 0;
      made->choice = nullptr;
    }
    const Evaluation& evaluation = all_[index];
    // A block sets the source reference. Any other argument leaves it as it was.
    const std::optional<std::size_t> definer = definer_of(index, evaluation.position);
    if (evaluation.position && definer != index && (definer == asker || !all_[asker].is_function()) &&
        definer <= asker)
      return add_referenced(index, asker);
    if (asker != index) add_without_line(index);
    Scope* scope = all_[asker].kind == Kind::library_function ? nullptr : &scope_of(asker);
    const std::vector<Id> roots = scope != nullptr
                                      ? parts_like(*scope, heap_.source_of(heap_.at(evaluation.promise_code)))
                                      : std::vector<Id>();
    if (roots.empty()) return asker == index ? add_without_line(index) : void();
    scope->running = scope->code->running(heap_, roots, evaluation, objects_);
    add_found(index, *scope, function_of(all_[asker].kind == Kind::eval ? scope->owner : asker));
    made_.back().owner = asker;
    made_.back().frame.is_call = asker == index && evaluation.is_function();
  }

  /// Of equal parts, it is the one in the call that runs, if that has one.
  static std::vector<Id> parts_like(const Scope& scope, const Object& part) {
    if (scope.places.empty()) return {};
    const std::vector<Id> near = scope.code->like(part.address, scope.running);
    return near.empty() ? scope.code->like(part.address, {0}) : near;
  }

  void add_found(std::size_t index, const Scope& scope, std::shared_ptr<const ScriptFunction> function) {
    std::set<std::pair<std::string_view, std::uint32_t>> lines;
    for (const Place& place : scope.places) {
      std::vector<Id> nodes = scope.running;
      for (Id& node : nodes) node += place.node;
      if (!function->file.empty() && function->file != place.script->path) continue;
      for (const std::uint32_t line : place.script->syntax.lines_of(nodes))
        lines.emplace(place.script->path, line);
    }
    const std::string file = function->file;
    add(index, {std::move(function), lines.size() == 1 ? lines.begin()->second : 0}, scope.owner, false);
    if (lines.size() < 2) return;
    std::vector<std::string> names;
    names.reserve(lines.size());
    for (const auto& [path, line] : lines)
      names.push_back(path == file ? std::to_string(line) : fmt::format("{} of {}", line, base_name(path)));
    if (names.size() > kMostLinesNamed) {
      names.resize(kMostLinesNamed);
      names.back() = "...";
    }
    made_.back().choice =
        lookup_.functions.get(fmt::format("[one of several lines: {}]", fmt::join(names, ", ")), file);
  }

  std::shared_ptr<const ScriptFunction> function_of(std::size_t index) {
    const Evaluation& evaluation = all_[index];
    if (evaluation.kind == Kind::library_function || evaluation.definition)
      return lookup_.naming.frame_of(evaluation.callee, 0).function;
    const Script* main = lookup_.scripts.main();
    if (evaluation.kind == Kind::top_level)
      return lookup_.functions.get(kTopLevel, main != nullptr ? kept(*main) : "");
    const Scope& scope = scope_of(index);
    const std::vector<Place>& places = scope.places;
    const bool has_one_file = !places.empty() && places.front().script == places.back().script;
    const std::string file = has_one_file ? kept(*places[0].script) : "";
    if (evaluation.kind == Kind::eval) return lookup_.functions.get(kTopLevel, file);
    const bool has_line = places.size() == 1 && scope.owner == index;
    return lookup_.functions.get(lookup_.naming.name_of(evaluation.callee), file,
                                 has_line ? places[0].script->syntax[places[0].node].line : 0);
  }

  /// The recording has the text in which the lines were found, whatever becomes of the file.
  const std::string& kept(const Script& script) {
    return lookup_.remarks.sources.try_emplace(script.path, script.text).first->first;
  }

  /// An expression vector's element that runs, or a single expression.
  Object code_of(const Evaluation& evaluation) {
    const Object code = heap_.at(evaluation.code);
    if (code.type != Type::expressions) return evaluation.is_function() ? code : heap_.source_of(code);
    for (Address at = 0; at < code.length(); ++at) {
      const Object element = heap_.element(code, at);
      if (element.type == Type::unreadable || code.length() == 1 ||
          element.address == evaluation.inner_call || std::ranges::count(objects_, element.address) > 0)
        return element;
    }
    return {};
  }

  /// A function's definitions, or the top-level expressions that equal an expression.
  Scope own_scope(std::size_t index) {
    const Evaluation& evaluation = all_[index];
    const Object code = code_of(evaluation);
    if (evaluation.kind == Kind::library_function || (!evaluation.is_function() && code.type != Type::call))
      return {};
    Scope scope{.code = lookup_.code.get(heap_, evaluation.formals, code.address), .owner = index};
    scope.places = lookup_.scripts.places_of(scope.code->syntax()[0].shape);
    scope.running = {evaluation.is_function() ? scope.code->syntax().last_part(0) : 0};
    if (!evaluation.is_function()) {
      std::erase_if(scope.places, [&](const Place& place) {
        return (place.script == lookup_.scripts.main()) != (evaluation.kind == Kind::top_level);
      });
      return scope;
    }
    const std::uint64_t name = Syntax::shape_of_symbol(lookup_.naming.name_of(evaluation.callee));
    const auto has_name = [&](const Place& place) {
      const Syntax& syntax = place.script->syntax;
      const Id parent = syntax[place.node].parent;
      return syntax[parent].form == Syntax::Form::assignment && syntax[parent + 2].shape == name;
    };
    if (std::ranges::any_of(scope.places, has_name)) std::erase_if(scope.places, std::not_fn(has_name));
    return scope;
  }

  /// What local(), with() and their like evaluate is part of a caller's code.
  Scope borrowed_scope(std::size_t index) {
    const Object code = heap_.source_of(code_of(all_[index]));
    Scope scope;
    if (index == 0 || code.type != Type::call) return scope;
    const auto lender = outwards(index - 1, [&](std::size_t at) {
      const auto known = scopes_.find(at);
      scope = known != scopes_.end() ? known->second : own_scope(at);
      scope.running = parts_like(scope, code);
      return !scope.running.empty();
    });
    return lender ? scope : Scope();
  }

  Scope& scope_of(std::size_t index) {
    if (const auto known = scopes_.find(index); known != scopes_.end()) return known->second;
    const Evaluation& evaluation = all_[index];
    Scope scope = evaluation.kind == Kind::eval ? borrowed_scope(index) : Scope();
    if (scope.places.empty()) scope = own_scope(index);
    if (scope.places.empty() && evaluation.is_function()) scope = borrowed_scope(index);
    // What a function evaluates for itself is most likely a default, and those are in its second part.
    if (evaluation.promise_environment == evaluation.environment && evaluation.is_function()) {
      scope.running = {2};
    } else if (!scope.places.empty()) {
      scope.running = scope.code->running(heap_, scope.running, evaluation, objects_);
    }
    if (scope.places.empty() && evaluation.is_function() && !evaluation.definition) advise();
    return scopes_[index] = std::move(scope);
  }

  void advise() {
    if (lookup_.scripts.main() != nullptr) return;
    lookup_.remarks.notes.insert(
        "Some R code is in no file that could be found, so it is shown by function. For its lines, run it as "
        "Rscript FILE, or load it with source(FILE, keep.source = TRUE).");
  }

  std::span<const Evaluation> all_;
  std::span<const Address> objects_;
  Heap& heap_;
  const Lookup& lookup_;
  std::map<std::size_t, Scope> scopes_;
  std::vector<Made> made_;
};

}  // namespace

std::vector<Frame> frames_of(std::span<const Evaluation> evaluations,
                             std::span<const Address> protected_objects, const Lookup& lookup) {
  return FrameMaker(evaluations, protected_objects, lookup).frames();
}

}  // namespace stackshot::r
