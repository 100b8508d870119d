#include "stackshot/values/activation.hpp"

#include <algorithm>

#include "stackshot/arch/copies.hpp"
#include "stackshot/values/expression.hpp"
#include "stackshot/values/types.hpp"

namespace stackshot::values {
namespace {

constexpr int kMostSteps = 500;
constexpr std::uint64_t kVectorSize = 16;

std::string bytes_of(std::uint64_t number) { return {reinterpret_cast<const char*>(&number), sizeof number}; }

bool is_preserved(int number) {
  return number == arch::kStackPointer || std::ranges::count(arch::kPreservedRegisters, number) > 0;
}

bool is_block(const Dwarf_Attribute& attribute) {
  const unsigned form = attribute.form;
  return form == DW_FORM_exprloc || form == DW_FORM_block || form == DW_FORM_block1 ||
         form == DW_FORM_block2 || form == DW_FORM_block4 || form == DW_FORM_data16;
}

Place constant_in(Dwarf_Attribute attribute) {
  if (Dwarf_Block block; is_block(attribute) && ::dwarf_formblock(&attribute, &block) == 0)
    return Place::of({reinterpret_cast<const char*>(block.data), block.length});
  const auto number = constant_of(attribute);
  return number ? Place::of(bytes_of(static_cast<std::uint64_t>(*number))) : Place();
}

std::optional<Dwarf_Attribute> either(Dwarf_Die entry, unsigned standard, unsigned gnu) {
  const auto attribute = own_attribute(entry, standard);
  return attribute ? attribute : own_attribute(entry, gnu);
}

}  // namespace

Place Place::at(std::uint64_t offset) const {
  if (address) return {*address + offset};
  if (offset >= bytes.size()) return {};
  return {.bytes = {bytes.begin() + static_cast<std::ptrdiff_t>(offset), bytes.end()}};
}

std::optional<std::string> Activation::value_of(const Parameter& parameter, const Scope& scope) {
  int steps = kMostSteps;
  steps_ = &steps;
  scope_ = &scope;
  moment_.start_value(state_.frame_address);
  auto value = parameter.entry && *parameter.describe ? (*parameter.describe)(locate(*parameter.entry), *this)
                                                      : std::nullopt;
  steps_ = nullptr;
  return value;
}

std::optional<std::string> Activation::read(const Place& place, std::size_t size) {
  if (place.address) return moment_.bytes(*place.address, size);
  std::string bytes;
  while (bytes.size() < std::min(size, place.bytes.size()) && place.bytes[bytes.size()])
    bytes += *place.bytes[bytes.size()];
  return bytes.size() == size ? std::optional(bytes) : std::nullopt;
}

std::optional<std::uint64_t> Activation::number(const Place& place, std::size_t size) {
  const auto bytes = size <= sizeof(std::uint64_t) ? read(place, size) : std::nullopt;
  return bytes ? value_at<std::uint64_t>(*bytes + bytes_of(0), 0) : std::nullopt;
}

std::optional<std::int64_t> Activation::property(Dwarf_Attribute attribute, const Place& object) {
  if (const auto variable = target_of(attribute))
    return scope_->has_bounds || tag_of(*variable) != DW_TAG_variable ? integer_in(*variable) : std::nullopt;
  if (!is_block(attribute)) return constant_of(attribute);
  const Expression expression(attribute, code_.address);
  if (!scope_->has_bounds && expression.first_address(*this)) return std::nullopt;
  const auto value = expression.value(*this, object.address);
  return value ? std::optional(static_cast<std::int64_t>(*value)) : std::nullopt;
}

std::optional<std::int64_t> Activation::integer_in(Dwarf_Die variable) {
  const auto type = type_of(variable);
  const std::uint64_t size = type ? size_of(*type) : 0;
  const auto bits = size != 0 ? number(locate(variable), size) : std::nullopt;
  return bits ? std::optional(with_sign(*bits, size)) : std::nullopt;
}

Place Activation::locate(Dwarf_Die variable) {
  if (!take_step()) return {};
  if (const auto constant = own_attribute(variable, DW_AT_const_value)) return constant_in(*constant);
  if (const auto location = own_attribute(variable, DW_AT_location)) return locate_by(*location);
  // A type names the variable that holds its bound once for all copies of a function.
  if (scope_ == nullptr || own_attribute(variable, DW_AT_abstract_origin)) return {};
  for (const Dwarf_Die& copy : children_of(scope_->entry)) {
    if (copy.addr != variable.addr && declaration_of(copy).addr == variable.addr) return locate(copy);
  }
  return {};
}

Place Activation::locate_by(Dwarf_Attribute location) {
  const Expression expression(location, code_.address);
  // Without optimization each has one slot in the frame, which holds rubbish until the prologue fills it.
  if (!code_.function->is_optimized && (scope_ == nullptr || !scope_->is_past_prologue)) return {};
  // With optimization, nothing says when such a slot is filled or given up.
  if (code_.function->is_optimized && is_block(location)) {
    const auto slot = expression.first_address(*this);
    if (slot && *slot >= state_.registers->sp() - arch::kRedZone &&
        *slot < state_.frame_address.value_or(UINT64_MAX))
      return {};
  }
  const int first = expression.first_register().value_or(arch::kStackPointer);
  if (state_.is_call && !code_.function->is_by_gcc && !is_preserved(first)) return place_after_call(location);
  return expression.place(*this);
}

/// clang still names a register while a call that overwrites it runs, and the next place only after that. The
/// variable may have been assigned there, so that place must be the entry value or a copy of the register.
Place Activation::place_after_call(Dwarf_Attribute location) {
  const Expression during(location, code_.address), after(location, code_.address + 1);
  const bool is_copy = arch::has_register_copy(code_.code_before_call, during.first_register().value_or(-1),
                                               after.first_register().value_or(-1));
  return is_copy || after.is_entry_value() ? after.place(*this) : Place();
}

std::optional<std::string> Activation::register_bytes(std::uint64_t number) const {
  if (number >= arch::kFirstVectorRegister + arch::kVectorRegisters) return std::nullopt;
  const int general = static_cast<int>(number);
  const bool is_spoilable = !is_preserved(general);
  // gcc ends a location inside a call that may overwrite it, if it describes that call at all. One that goes
  // on is in a register that gcc has seen the callee leave alone (-fipa-ra), which it can only for a direct
  // call.
  const bool is_left_alone = code_.function->is_by_gcc && code_.call_site && code_.called_address &&
                             code_.called_through_plt.empty();
  if (state_.is_call && is_spoilable && !is_left_alone) return std::nullopt;
  if (number >= arch::kFirstVectorRegister) {
    const std::string_view bytes = slice(moment_.snapshot().vector_registers,
                                         (number - arch::kFirstVectorRegister) * kVectorSize, kVectorSize);
    return state_.has_vector_registers && !bytes.empty() ? std::optional<std::string>(bytes) : std::nullopt;
  }
  const FrameRule& rule = code_.function->body_rule;
  // Only gcc follows these two through prologues, epilogues and pushes.
  if (!code_.function->is_by_gcc && (general == rule.base || general == arch::kStackPointer)) {
    if (!code_.has_body_frame || (general != rule.base && !state_.is_call && code_.function->is_optimized))
      return std::nullopt;
  }
  auto value = (is_spoilable ? state_.inner_registers : state_.registers)->get(general);
  // A waiting thread is not stopped for its frame pointer.
  if (!value && general == rule.base && code_.has_body_frame && state_.frame_address)
    value = *state_.frame_address - rule.offset;
  return value ? std::optional(bytes_of(*value)) : std::nullopt;
}

std::optional<Address> Activation::frame_base() {
  const auto base = own_attribute(code_.function->entry, DW_AT_frame_base);
  if (!base) return std::nullopt;
  const Place place = Expression(*base, code_.address).place(*this);
  return place.address ? place.address : number(place);
}

/// False where the caller called another function, which then jumped to this one with other arguments.
bool Activation::was_called_directly() {
  const CodeFacts& call = caller_->code_;
  const Address start = code_.function->start + state_.bias;
  if (!call.called_through_plt.empty()) return call.called_through_plt == code_.function->symbol;
  if (call.called_address) return *call.called_address + caller_->state_.bias == start;
  const auto target = either(*call.call_site, DW_AT_call_target, DW_AT_GNU_call_site_target);
  return target && Expression(*target, call.address).value(*caller_) == start;
}

std::optional<std::uint64_t> Activation::passed(const std::function<bool(Dwarf_Die)>& is_wanted) {
  if (caller_ == nullptr || !caller_->code_.call_site || code_.function->may_reenter) return std::nullopt;
  caller_->steps_ = steps_;
  caller_->scope_ = nullptr;
  if (!was_called_directly()) return std::nullopt;
  for (const Dwarf_Die& argument : children_of(*caller_->code_.call_site)) {
    const auto value = either(argument, DW_AT_call_value, DW_AT_GNU_call_site_value);
    if (value && is_wanted(argument)) return Expression(*value, caller_->code_.address).value(*caller_);
  }
  return std::nullopt;
}

std::optional<std::uint64_t> Activation::passed_in(std::uint64_t register_number) {
  return passed([&](Dwarf_Die argument) {
    const auto location = own_attribute(argument, DW_AT_location);
    return location && Expression(*location, 0).register_number() == register_number;
  });
}

std::optional<std::uint64_t> Activation::passed_for(Dwarf_Die parameter) {
  return passed([&](Dwarf_Die argument) {
    const auto named = target_of(either(argument, DW_AT_call_parameter, DW_AT_abstract_origin));
    return named && named->addr == parameter.addr;
  });
}

}  // namespace stackshot::values
