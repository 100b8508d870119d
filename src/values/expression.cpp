#include "stackshot/values/expression.hpp"

#include <algorithm>

namespace stackshot::values {
namespace {

using Operations = std::span<Dwarf_Op>;

constexpr std::uint64_t kLargestPiece = 4096;
constexpr Dwarf_Word kBranchSize = 3;

/// GNU's operations from before DWARF 5 mean the same as the standard's.
unsigned atom_of(const Dwarf_Op& operation) {
  static const std::map<unsigned, unsigned> standard = {
      {DW_OP_GNU_entry_value, DW_OP_entry_value}, {DW_OP_GNU_implicit_pointer, DW_OP_implicit_pointer},
      {DW_OP_GNU_const_type, DW_OP_const_type},   {DW_OP_GNU_regval_type, DW_OP_regval_type},
      {DW_OP_GNU_deref_type, DW_OP_deref_type},   {DW_OP_GNU_convert, DW_OP_convert},
      {DW_OP_GNU_reinterpret, DW_OP_reinterpret}, {DW_OP_GNU_addr_index, DW_OP_addrx}};
  const auto found = standard.find(operation.atom);
  return found != standard.end() ? found->second : operation.atom;
}

std::optional<std::uint64_t> register_in(Operations operations) {
  if (operations.size() != 1) return std::nullopt;
  const unsigned atom = operations[0].atom;
  if (atom >= DW_OP_reg0 && atom <= DW_OP_reg31) return atom - DW_OP_reg0;
  return atom == DW_OP_regx ? std::optional(operations[0].number) : std::nullopt;
}

bool is_relative(const Dwarf_Op& operation) {
  return (operation.atom >= DW_OP_breg0 && operation.atom <= DW_OP_breg31) || operation.atom == DW_OP_fbreg;
}

}  // namespace

class Expression::Machine {
 public:
  /// `on_entry` reads registers as they were when the function was called.
  Machine(Activation& frame, Dwarf_Attribute attribute, std::optional<Address> object = std::nullopt,
          bool on_entry = false)
      : frame_(frame), attribute_(attribute), object_(object), on_entry_(on_entry) {}

  std::optional<Operand> value(Operations operations) {
    if (const auto number = register_in(operations)) return typed(Operand(), read_register(*number));
    stack_.clear();
    for (auto next = operations.begin(); next != operations.end();) {
      const Dwarf_Op& operation = *next++;
      if (!frame_.take_step()) return std::nullopt;
      if (operation.atom == DW_OP_stack_value) break;
      if (operation.atom != DW_OP_skip && operation.atom != DW_OP_bra) {
        if (!step(operation)) return std::nullopt;
        continue;
      }
      const auto condition = operation.atom == DW_OP_bra ? pop() : Operand{1};
      if (!condition) return std::nullopt;
      const Dwarf_Word target = operation.offset + kBranchSize + operation.number;
      if (condition->bits != 0) next = std::ranges::lower_bound(operations, target, {}, &Dwarf_Op::offset);
    }
    return pop();
  }

  /// A location that is not in pieces.
  Place place(Operations operations) {
    if (operations.empty()) return {};
    if (const auto number = register_in(operations))
      return Place::of(frame_.register_bytes(*number).value_or(""));
    const Dwarf_Op& last = operations.back();
    if (last.atom == DW_OP_implicit_value) return Place::of(block_of(last));
    if (atom_of(last) == DW_OP_implicit_pointer) {
      const auto target = entry_of(last);
      return target ? Place{.pointee = std::make_shared<Place>(frame_.locate(*target).at(last.number2))}
                    : Place();
    }
    const auto result = value(operations);
    if (!result) return {};
    if (last.atom != DW_OP_stack_value) return {result->bits};
    return Place::of({reinterpret_cast<const char*>(&result->bits), sizeof result->bits});
  }

 private:
  bool push(std::optional<Operand> operand) {
    if (operand) stack_.push_back(*operand);
    return operand.has_value();
  }

  std::optional<Operand> pop() {
    if (stack_.empty()) return std::nullopt;
    const Operand top = stack_.back();
    stack_.pop_back();
    return top;
  }

  static std::optional<Operand> typed(std::optional<Operand> type, std::optional<std::uint64_t> bits,
                                      std::uint64_t plus = 0) {
    return type && bits ? std::optional(type->with(*bits + plus)) : std::nullopt;
  }

  std::optional<std::uint64_t> read_register(std::uint64_t number) {
    return on_entry_ ? frame_.passed_in(number)
                     : value_at<std::uint64_t>(frame_.register_bytes(number).value_or(""), 0);
  }

  std::optional<Dwarf_Die> entry_of(const Dwarf_Op& operation) {
    Dwarf_Die entry;
    return ::dwarf_getlocation_die(&attribute_, &operation, &entry) == 0 ? std::optional(entry)
                                                                         : std::nullopt;
  }

  std::optional<Dwarf_Attribute> attribute_in(const Dwarf_Op& operation) {
    Dwarf_Attribute inner;
    return ::dwarf_getlocation_attr(&attribute_, &operation, &inner) == 0 ? std::optional(inner)
                                                                          : std::nullopt;
  }

  std::string block_of(const Dwarf_Op& operation) {
    auto inner = attribute_in(operation);
    Dwarf_Block block;
    if (!inner || ::dwarf_formblock(&*inner, &block) != 0) return {};
    return {reinterpret_cast<const char*>(block.data), block.length};
  }

  std::optional<Operand> type_in(const Dwarf_Op& operation) {
    const auto type = entry_of(operation);
    const std::uint64_t size = type ? number_of(*type, DW_AT_byte_size).value_or(0) : 0;
    if (size == 0 || size > sizeof(std::uint64_t)) return std::nullopt;
    const Dwarf_Word encoding = number_of(*type, DW_AT_encoding).value_or(0);
    if (encoding == DW_ATE_float)
      return size >= sizeof(float) ? std::optional(Operand{0, size, Operand::Kind::real}) : std::nullopt;
    const bool has_sign = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    return Operand{0, size, has_sign ? Operand::Kind::signed_integer : Operand::Kind::unsigned_integer};
  }

  /// For an operation that takes nothing from the stack.
  std::optional<Operand> produce(const Dwarf_Op& operation) {
    const unsigned atom = atom_of(operation);
    const Operand plain;
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) return Operand{atom - DW_OP_lit0};
    if (atom >= DW_OP_const1u && atom <= DW_OP_consts) return Operand{operation.number};
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
      return typed(plain, read_register(atom - DW_OP_breg0), operation.number);
    switch (atom) {
      case DW_OP_bregx:
        return typed(plain, read_register(operation.number), operation.number2);
      case DW_OP_regval_type:
        return typed(type_in(operation), read_register(operation.number));
      case DW_OP_const_type:
        return typed(type_in(operation),
                     value_at<std::uint64_t>(block_of(operation) + std::string(7, '\0'), 0));
      case DW_OP_fbreg:
        return typed(plain, frame_.frame_base(), operation.number);
      case DW_OP_call_frame_cfa:
        return typed(plain, frame_.state().frame_address);
      case DW_OP_push_object_address:
        return typed(plain, object_);
      case DW_OP_addr:
        // A linker gives 0 to what it has dropped.
        return operation.number != 0 ? std::optional(Operand{operation.number + frame_.state().bias})
                                     : std::nullopt;
      case DW_OP_addrx: {
        auto inner = attribute_in(operation);
        Dwarf_Addr address = 0;
        if (!inner || ::dwarf_formaddr(&*inner, &address) != 0 || address == 0) return std::nullopt;
        return Operand{address + frame_.state().bias};
      }
      case DW_OP_entry_value: {
        const auto inner = attribute_in(operation);
        if (!inner || on_entry_) return std::nullopt;
        return Machine(frame_, *inner, std::nullopt, true).value(Expression(*inner, 0).operations_);
      }
      case DW_OP_GNU_parameter_ref: {
        const auto parameter = entry_of(operation);
        return typed(plain, parameter ? frame_.passed_for(*parameter) : std::nullopt);
      }
      case DW_OP_GNU_variable_value: {
        const auto variable = entry_of(operation);
        return typed(plain, variable ? frame_.integer_in(*variable) : std::nullopt);
      }
      default:
        return std::nullopt;
    }
  }

  /// For one that replaces the top of the stack.
  std::optional<Operand> change(const Dwarf_Op& operation, const Operand& top) {
    const unsigned atom = atom_of(operation);
    if (atom == DW_OP_plus_uconst) return top.with(top.bits + operation.number);
    if (atom == DW_OP_convert || atom == DW_OP_reinterpret) {
      const auto type = operation.number == 0 ? Operand() : type_in(operation);
      return type && atom == DW_OP_convert ? convert(top, *type) : typed(type, top.bits);
    }
    if (atom == DW_OP_abs || atom == DW_OP_neg || atom == DW_OP_not) return apply(atom, top);
    // What memory held on entry is gone.
    if (on_entry_) return std::nullopt;
    return typed(atom == DW_OP_deref_type ? type_in(operation) : Operand(),
                 frame_.number({top.bits}, atom == DW_OP_deref ? sizeof(Address) : operation.number));
  }

  bool copy(std::uint64_t depth) { return depth < stack_.size() && push(stack_[stack_.size() - 1 - depth]); }

  bool sink_top(std::ptrdiff_t depth) {
    if (std::ssize(stack_) <= depth) return false;
    std::rotate(stack_.end() - 1 - depth, stack_.end() - 1, stack_.end());
    return true;
  }

  bool step(const Dwarf_Op& operation) {
    const unsigned atom = atom_of(operation);
    switch (atom) {
      case DW_OP_nop:
        return true;
      case DW_OP_drop:
        return pop().has_value();
      case DW_OP_dup:
      case DW_OP_over:
      case DW_OP_pick:
        return copy(atom == DW_OP_pick ? operation.number : atom == DW_OP_over ? 1 : 0);
      case DW_OP_swap:
      case DW_OP_rot:
        return sink_top(atom == DW_OP_swap ? 1 : 2);
      case DW_OP_abs:
      case DW_OP_neg:
      case DW_OP_not:
      case DW_OP_plus_uconst:
      case DW_OP_convert:
      case DW_OP_reinterpret:
      case DW_OP_deref:
      case DW_OP_deref_size:
      case DW_OP_deref_type: {
        const auto top = pop();
        return top && push(change(operation, *top));
      }
      default:
        break;
    }
    if (atom < DW_OP_and || atom > DW_OP_ne) return push(produce(operation));
    const auto right = pop();
    const auto left = pop();
    return left && right && push(apply(atom, *left, *right));
  }

  Activation& frame_;
  Dwarf_Attribute attribute_;
  std::optional<Address> object_;
  bool on_entry_;
  std::vector<Operand> stack_;
};

Expression::Expression(Dwarf_Attribute attribute, Address address) : attribute_(attribute) {
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (::dwarf_getlocation_addr(&attribute_, address, &operations, &count, 1) == 1)
    operations_ = {operations, count};
}

std::optional<std::uint64_t> Expression::register_number() const { return register_in(operations_); }

std::optional<int> Expression::first_register() const {
  const unsigned atom = operations_.empty() ? 0 : operations_[0].atom;
  if (atom < DW_OP_reg0 || atom > DW_OP_breg31) return std::nullopt;
  return static_cast<int>(atom - (atom < DW_OP_breg0 ? DW_OP_reg0 : DW_OP_breg0));
}

bool Expression::is_entry_value() const {
  return operations_.size() == 2 && atom_of(operations_[0]) == DW_OP_entry_value &&
         operations_[1].atom == DW_OP_stack_value;
}

Place Expression::place(Activation& frame) const {
  Machine machine(frame, attribute_);
  const auto is_piece = [](const Dwarf_Op& one) {
    return one.atom == DW_OP_piece || one.atom == DW_OP_bit_piece;
  };
  if (std::ranges::none_of(operations_, is_piece)) return machine.place(operations_);
  Place whole;
  for (auto start = operations_.begin(), end = start;
       (end = std::find_if(start, operations_.end(), is_piece)) != operations_.end(); start = end + 1) {
    if (end->atom == DW_OP_bit_piece || end->number > kLargestPiece) break;
    const std::string bytes = frame.read(machine.place({start, end}), end->number).value_or("");
    whole.bytes.insert(whole.bytes.end(), bytes.begin(), bytes.end());
    whole.bytes.resize(whole.bytes.size() + end->number - bytes.size());
  }
  return whole;
}

std::optional<std::uint64_t> Expression::value(Activation& frame, std::optional<Address> object) const {
  const auto result = Machine(frame, attribute_, object).value(operations_);
  return result ? std::optional(result->bits) : std::nullopt;
}

std::optional<Address> Expression::first_address(Activation& frame) const {
  if (operations_.empty() || !is_relative(operations_[0]) || operations_.back().atom == DW_OP_stack_value)
    return std::nullopt;
  return Machine(frame, attribute_).place(operations_.first(1)).address;
}

}  // namespace stackshot::values
