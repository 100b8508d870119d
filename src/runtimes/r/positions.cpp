#include "stackshot/runtimes/r/positions.hpp"

namespace stackshot::r {
namespace {

constexpr std::size_t kMostRemembered = 100'000;

}  // namespace

Span span_of(Heap& heap, const Object& srcref) {
  if (srcref.type != Type::integers) return {};
  const auto part = [&](Address index) { return heap.integer(srcref, index).value_or(0); };
  const Object source = heap.attribute(srcref, "srcfile");
  if (source.type != Type::environment || part(0) <= 0) return {};
  return Span{source.address, {part(0), part(1)}, {part(2), part(3)}};
}

/// Threaded code has a word for each instruction and operand, in a vector of ints (R, src/main/eval.c).
std::optional<Address> Locator::instruction_at(const Object& bytecode, Address counter) {
  if (bytecode.type != Type::bytecode) return std::nullopt;
  const Object code = heap_->at(bytecode.first);
  const Address offset = memory_->pointer(counter) - code.data();
  if (code.type != Type::integers || offset % sizeof(Address) != 0 ||
      offset / sizeof(std::int32_t) >= code.length())
    return std::nullopt;
  return offset / sizeof(Address);
}

/// While bytecode runs, only one pair of them is bytecode and a way to one of its instructions.
void Locator::identify_variables() {
  for (const Address body : candidates_) {
    const Object bytecode = heap_->at(memory_->pointer(body));
    for (const Address counter : candidates_) {
      if (bytecode.type != Type::bytecode || !instruction_at(bytecode, memory_->pointer(counter))) continue;
      bytecode_variable_ = body;
      counter_variable_ = counter;
      return;
    }
  }
}

Position Locator::now() {
  const Address srcref = memory_->pointer(srcref_variable_);
  if (bytecode_variable_ == 0 && heap_->at(srcref).type == Type::symbol) identify_variables();
  return {srcref, memory_->pointer(bytecode_variable_), memory_->pointer(counter_variable_)};
}

/// Whether this is a list of promises under evaluation (RPRSTACK, in R's src/include/Defn.h) that ends so.
bool Locator::leads_to(Address pending, Address saved) {
  constexpr std::uint64_t kSeen = 0x100;
  for (; pending != saved; pending = memory_->pointer(pending + sizeof(Address))) {
    const Object promise = heap_->at(memory_->pointer(pending));
    if (promise.type != Type::promise || (promise.header & kSeen) == 0) return false;
  }
  return true;
}

Address Locator::pending_promises(Address saved) {
  if (promises_variable_ != 0) return memory_->pointer(promises_variable_);
  for (const Address variable : candidates_) {
    const Address pending = memory_->pointer(variable);
    if (pending == saved || !leads_to(pending, saved)) continue;
    promises_variable_ = variable;
    return pending;
  }
  return saved;
}

std::optional<Address> Locator::instruction_at(const Position& position) {
  if (heap_->at(position.srcref).type != Type::symbol) return std::nullopt;
  if (position.relative_counter > 0) return static_cast<Address>(position.relative_counter);
  return instruction_at(heap_->at(position.bytecode), position.counter);
}

Span Locator::span_at(const Position& position) {
  const Object srcref = heap_->at(position.srcref);
  if (srcref.type != Type::symbol) return span_of(*heap_, srcref);
  const Object bytecode = heap_->at(position.bytecode);
  const std::tuple key(bytecode.address, bytecode.first, bytecode.second);
  if (bytecode.type != Type::bytecode || without_source_.contains(key)) return {};
  const Object constants = heap_->at(bytecode.second);
  const Object table = heap_->location_table(constants, "srcrefsIndex");
  if (table.type != Type::integers) {
    if (without_source_.size() == kMostRemembered) without_source_.clear();
    without_source_.insert(key);
    return {};
  }
  const auto instruction = instruction_at(position);
  const std::int32_t index = instruction ? heap_->integer(table, *instruction).value_or(-1) : -1;
  return index < 0 ? Span() : span_of(*heap_, heap_->element(constants, static_cast<Address>(index)));
}

}  // namespace stackshot::r
