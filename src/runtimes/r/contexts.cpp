#include "stackshot/runtimes/r/contexts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csetjmp>
#include <cstring>

namespace stackshot::r {
namespace {

/// RCNTXT (R, src/include/Defn.h). All but the first two fields follow a sigjmp_buf, whose size depends on
/// the processor.
struct ContextLayout {
  static constexpr Address kNext = 0;
  static constexpr Address kFlags = 8;
  static constexpr Address kProtectedCount = 16 + sizeof(sigjmp_buf);
  static constexpr Address kArguments = kProtectedCount + 8;
  static constexpr Address kFunction = kProtectedCount + 16;
  static constexpr Address kCallersEnvironment = kProtectedCount + 24;
  static constexpr Address kCall = kProtectedCount + 32;
  static constexpr Address kEnvironment = kProtectedCount + 40;
  static constexpr Address kBytecode = kProtectedCount + 96;
  static constexpr Address kCounter = kProtectedCount + 104;

  Address relative_counter = 0;
  Address promises = kCounter + 24;
  Address srcref = kCounter + 48;
};
constexpr ContextLayout kFrom44{ContextLayout::kCounter + 8, ContextLayout::kCounter + 32,
                                ContextLayout::kCounter + 64};
constexpr Address kIsFunction = 4;
constexpr Address kIsForeignCall = 64;

/// R's own limit on nested expressions is 500,000, but its C stack ends long before.
constexpr std::size_t kMostContexts = 30'000;
constexpr std::uint32_t kMostProtected = 500'000;  // The most that --max-ppsize allows.
constexpr int kMostEnclosures = 100;

}  // namespace

ContextReader::ContextReader(const Interpreter& interpreter, BulkReader& memory, Heap& heap, Naming& naming)
    : r_(&interpreter),
      memory_(&memory),
      heap_(&heap),
      naming_(&naming),
      locator_(memory, heap, interpreter.srcref, interpreter.saved_variables) {}

std::uint32_t ContextReader::protected_count() {
  return std::min(memory_->value<std::uint32_t>(r_->protect_count).value_or(0), kMostProtected);
}

std::vector<Address> ContextReader::protected_objects() {
  const std::string_view bytes =
      memory_->bytes(memory_->pointer(r_->protect_stack), protected_count() * sizeof(Address));
  std::vector<Address> objects(bytes.size() / sizeof(Address));
  if (!objects.empty()) std::memcpy(objects.data(), bytes.data(), bytes.size());
  return objects;
}

// Each context has saved the state of what lies outside it.
std::vector<Evaluation> ContextReader::evaluations(const Snapshot& snapshot) {
  using Layout = ContextLayout;
  const Layout layout = r_->minor >= 4 ? kFrom44 : Layout();
  packages_.clear();
  source_numbers_.clear();
  std::vector<Evaluation> all;
  std::size_t anchored = 0;
  Address address = memory_->pointer(r_->context);
  Position position = locator_.now();
  Address pending = locator_.pending_promises(memory_->pointer(address + layout.promises));
  Evaluation next{.protected_to = protected_count()};
  for (std::size_t count = 0; address != 0 && count < kMostContexts; ++count) {
    const std::string_view context = memory_->bytes(address, layout.srcref + sizeof(Address));
    const auto field = [&](Address offset) { return value_at<Address>(context, offset).value_or(0); };
    const bool is_function = (field(Layout::kFlags) & kIsFunction) != 0;
    if (is_function) {
      next.environment = field(Layout::kEnvironment);
      next.callers_environment = field(Layout::kCallersEnvironment);
      next.arguments = field(Layout::kArguments);
      next.protected_from = static_cast<std::uint32_t>(field(Layout::kProtectedCount));
      describe_callee(next, field(Layout::kFunction), field(Layout::kCall));
      describe_position(next, position, pending == field(layout.promises) ? 0 : pending);
      all.push_back(next);
      next = {.protected_to = all.back().protected_from};
      pending = field(layout.promises);
    }
    if (is_function || ((field(Layout::kFlags) & kIsForeignCall) != 0 && pending == field(layout.promises)))
      next.inner_call = field(Layout::kCall);
    // A call of C code clears the position that its own context has saved.
    if (is_function || position.srcref == 0) {
      position = {
          field(layout.srcref), field(Layout::kBytecode), field(Layout::kCounter),
          layout.relative_counter == 0 ? 0 : static_cast<std::int64_t>(field(layout.relative_counter))};
    }
    // From R 4.4, bytecode calls bytecode with no native frame, and keeps the context elsewhere.
    if (!snapshot.from(address).empty()) {
      for (; anchored < all.size(); ++anchored) all[anchored].anchor = address;
    }
    address = field(Layout::kNext);
  }
  next.environment = memory_->pointer(r_->global_environment);
  // The main loop protects the expression that it has read, before all else.
  if (next.protected_to > 0) next.code = memory_->pointer(memory_->pointer(r_->protect_stack));
  describe_position(next, position, pending);
  all.push_back(next);
  if (all[0].bytecode != 0)
    all[0].operand = memory_->pointer(memory_->pointer(r_->operands_end) - sizeof(Address));
  std::ranges::reverse(all);
  return all;
}

void ContextReader::describe_position(Evaluation& evaluation, const Position& position, Address pending) {
  evaluation.position = numbered(locator_.span_at(position));
  if (const Object promise = heap_->at(memory_->pointer(pending)); promise.type == Type::promise) {
    evaluation.promise_code = promise.second;
    evaluation.promise_environment = promise.third;
  } else if (evaluation.kind == Evaluation::Kind::library_function) {
    return;
  }
  if (const auto instruction = locator_.instruction_at(position)) {
    evaluation.bytecode = position.bytecode;
    evaluation.instruction = *instruction;
  }
}

void ContextReader::describe_callee(Evaluation& evaluation, Address function, Address call) {
  const Object closure = heap_->at(function);
  if (closure.type != Type::closure) {
    evaluation.kind = Evaluation::Kind::eval;
    evaluation.code = heap_->at(evaluation.arguments).first;
    return;
  }
  evaluation.formals = closure.first;
  evaluation.code = closure.second;
  evaluation.definition = numbered(span_of(*heap_, heap_->attribute(closure, "srcref")));
  Callee callee{name_in(heap_->at(call)), package_of(closure.third),
                static_cast<std::uint32_t>(evaluation.definition.source), evaluation.definition.line()};
  evaluation.kind = callee.package.empty() || evaluation.definition ? Evaluation::Kind::own_function
                                                                    : Evaluation::Kind::library_function;
  evaluation.callee = naming_->number(std::move(callee));
}

/// R's functions have no names, so it is the one that the call gives, as in a traceback.
std::string ContextReader::name_in(const Object& call) {
  const Address function = call.type == Type::call ? call.first : 0;
  if (const std::string_view name = heap_->symbol_name(function); !name.empty()) return std::string(name);
  const Object lookup = heap_->at(function);
  const std::string sign(lookup.type == Type::call ? heap_->symbol_name(lookup.first) : "");
  if (sign != "::" && sign != ":::" && sign != "$" && sign != "@") return "<anonymous>";
  const Object operands = heap_->at(lookup.second);
  const std::string owner(heap_->symbol_name(operands.first));
  const std::string_view member = heap_->symbol_name(heap_->at(operands.second).first);
  if (member.empty()) return "<anonymous>";
  return owner.empty() ? std::string(member) : fmt::format("{}{}{}", owner, sign, member);
}

/// A namespace lies inside its imports, and those inside the base namespace ("R Internals", 1.2.2). The
/// user's environments lead to the global one first.
const std::string& ContextReader::package_of(Address environment) {
  const auto [known, is_new] = packages_.try_emplace(environment);
  if (!is_new) return known->second;
  const Address global = memory_->pointer(r_->global_environment);
  const Address base = memory_->pointer(r_->base_namespace);
  Object inner;
  for (int count = 0; environment != global && environment != base && count < kMostEnclosures; ++count) {
    inner = heap_->at(environment);
    if (inner.type != Type::environment) break;
    environment = inner.second;
  }
  constexpr std::string_view kImports = "imports:";
  if (environment == base) {
    const std::string_view name = heap_->string(heap_->attribute(inner, "name"));
    known->second = name.starts_with(kImports) ? name.substr(kImports.size()) : "base";
  }
  return known->second;
}

Span ContextReader::numbered(Span span) {
  if (!span) return span;
  std::uint32_t& number = source_numbers_[span.source];
  if (number == 0) number = naming_->number_source(*heap_, span.source);
  span.source = number;
  return span;
}

}  // namespace stackshot::r
