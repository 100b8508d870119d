#include "stackshot/unwind/ways_out.hpp"

#include <algorithm>
#include <queue>
#include <tuple>

#include "stackshot/modules/symbol_table.hpp"

namespace stackshot {
namespace {

using arch::Flow;
using arch::Instruction;

constexpr std::size_t kMostSearched = 50'000;
/// Keeps a sampler that runs for weeks from growing.
constexpr std::size_t kMostKept = 200'000;
constexpr int kDeepestCall = 4;

// A way is wrong if it goes on after a call that never returns, or takes a switch for a tail call. The search
// finds the way with the least doubt.
constexpr int kDoubtOfCall = 1;
constexpr int kDoubtOfCallBeforePadding = 30;
constexpr int kDoubtOfComputedJump = 100;

/// Those that the C and C++ standards, POSIX and the Itanium C++ ABI declare never to return.
bool names_function_without_return(std::string_view name) {
  static const std::unordered_set<std::string_view> names = {"abort",
                                                             "exit",
                                                             "_exit",
                                                             "_Exit",
                                                             "quick_exit",
                                                             "pthread_exit",
                                                             "longjmp",
                                                             "_longjmp",
                                                             "siglongjmp",
                                                             "__longjmp_chk",
                                                             "__assert_fail",
                                                             "__stack_chk_fail",
                                                             "__cxa_throw",
                                                             "__cxa_rethrow",
                                                             "__cxa_bad_cast",
                                                             "__cxa_bad_typeid",
                                                             "__cxa_throw_bad_array_new_length",
                                                             "_Unwind_Resume",
                                                             "_ZSt9terminatev"};
  return names.contains(name) ||
         (name.starts_with("_ZSt") && name.find("__throw_") != std::string_view::npos);
}

/// Such as the loop that touches each page of a large frame. A way goes round no loop, so it would be off.
bool closes_loop_that_moves_stack(const MachineCode& code, const Instruction& branch, Address address) {
  constexpr Address kLongestLoop = 32;
  if (branch.flow != Flow::branch || address - *branch.target > kLongestLoop) return false;
  MachineState state;
  for (Address at = *branch.target; at < address;) {
    const auto instruction = code.at(at);
    if (!instruction || !instruction->goes_on() || instruction->flow == Flow::call) return false;
    state.apply(*instruction, at);
    at += instruction->size;
  }
  return state[arch::kStackPointer] != Value::initial(arch::kStackPointer);
}

}  // namespace

/// Dijkstra's search, by doubt and then by length.
class WaysOut::Search {
 public:
  Search(WaysOut& ways, const MachineCode& code, int depth) : ways_(ways), code_(code), depth_(depth) {}

  bool run(Address start) {
    queue_.push({.address = start});
    while (!queue_.empty() && seen_.size() < kMostSearched) {
      const Visit visit = queue_.top();
      queue_.pop();
      if (visit.is_end) {
        keep_way_to(visit);
        return true;
      }
      if (!seen_.contains(visit.address) && !is_after_last_call(visit)) look_at(visit);
    }
    if (!queue_.empty()) {
      ways_.given_up_.insert(start);
      return false;
    }
    for (const auto& [address, node] : seen_) ways_.dead_ends_.insert(address);
    return false;
  }

 private:
  struct Visit {
    int doubt = 0;
    bool is_end = false;  // The way is complete with this address.
    int length = 0;
    Address address = 0;
    std::optional<Address> from;

    /// The queue gives its greatest first.
    bool operator<(const Visit& other) const {
      return std::tuple(doubt, !is_end, length) > std::tuple(other.doubt, !other.is_end, other.length);
    }
  };

  struct Node {
    Instruction instruction;
    std::optional<Address> from;
    int doubt = 0;
  };

  /// Asked as late as can be, since it means a search of the called function.
  bool is_after_last_call(const Visit& visit) {
    if (!visit.from) return false;
    const Instruction& before = seen_.at(*visit.from).instruction;
    return before.flow == Flow::call && before.target &&
           ways_.never_returns(code_, *before.target, depth_ + 1);
  }

  void look_at(const Visit& visit) {
    Node& node = seen_[visit.address] = {{}, visit.from, visit.doubt};
    const auto end_here = [&](int doubt) { queue_.push({visit.doubt + doubt, true, 0, visit.address}); };
    const auto go_to = [&](Address address, int doubt) {
      queue_.push({visit.doubt + doubt, false, visit.length + 1, address, visit.address});
    };
    if (const auto known = ways_.hops_.find(visit.address); known != ways_.hops_.end())
      return end_here(known->second.doubt);
    const auto instruction =
        ways_.dead_ends_.contains(visit.address) ? std::nullopt : code_.at(visit.address);
    if (!instruction) return;
    node.instruction = *instruction;
    const Address after = visit.address + instruction->size;
    switch (instruction->flow) {
      case Flow::branch:
        go_to(*instruction->target, 0);
        [[fallthrough]];
      case Flow::next:
        return go_to(after, 0);
      case Flow::jump:
        if (!code_.from(*instruction->target).empty()) return go_to(*instruction->target, 0);
        // Out of the module, which only a JIT's code does.
        node.instruction = arch::leaving_function();
        return end_here(kDoubtOfComputedJump);
      case Flow::call:
        return go_to(after, code_.at(after).value_or(Instruction()).is_padding ? kDoubtOfCallBeforePadding
                                                                               : kDoubtOfCall);
      case Flow::leave:
        return end_here(0);
      case Flow::computed_jump:
        return end_here(kDoubtOfComputedJump);
      case Flow::halt:
        break;
    }
  }

  void keep_way_to(const Visit& end) {
    std::optional<Address> next;
    for (std::optional at = end.address; at; at = seen_.at(*at).from) {
      Node& node = seen_.at(*at);
      if (closes_loop_that_moves_stack(code_, node.instruction, *at))
        node.instruction.spoiled |= arch::bit_of(arch::kStackPointer);
      ways_.hops_.try_emplace(*at, Hop{node.instruction, next, end.doubt - node.doubt});
      next = at;
    }
  }

  WaysOut& ways_;
  const MachineCode& code_;
  int depth_;
  std::priority_queue<Visit> queue_;
  std::unordered_map<Address, Node> seen_;
};

std::optional<WaysOut::Exit> WaysOut::follow(const MachineCode& code, Address address, MachineState& state) {
  if (hops_.size() + dead_ends_.size() > kMostKept) *this = {};
  if (!find_way(code, address, 0)) return std::nullopt;
  for (;;) {
    const Hop& hop = hops_.at(address);
    if (!hop.next) return Exit{address, hop.instruction};
    state.apply(hop.instruction, address);
    address = *hop.next;
  }
}

bool WaysOut::find_way(const MachineCode& code, Address address, int depth) {
  if (hops_.contains(address)) return true;
  return !dead_ends_.contains(address) && !given_up_.contains(address) &&
         Search(*this, code, depth).run(address);
}

bool WaysOut::never_returns(const MachineCode& code, Address address, int depth) {
  if (code.elf() != nullptr && code.elf()->plt_at(address) != nullptr) {
    const auto [known, is_new] = stub_never_returns_.try_emplace(address);
    if (is_new) known->second = names_function_without_return(plt_target(*code.elf(), address));
    return known->second;
  }
  if (code.from(address).empty()) return false;
  if (depth <= kDeepestCall) find_way(code, address, depth);
  return dead_ends_.contains(address);
}

}  // namespace stackshot
