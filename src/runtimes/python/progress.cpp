#include "stackshot/runtimes/python/progress.hpp"

#include <algorithm>
#include <array>

namespace stackshot::python {
namespace {

constexpr Address kMostSlots = 256;

/// Whether an object is an iterator that a loop has made for itself, with its position in its first words.
/// One that has another owner could be advanced by a callee.
bool is_loops_iterator(const Objects& objects, Address object) {
  static constexpr std::array<std::string_view, 6> kTypes = {
      "range_iterator", "list_iterator", "tuple_iterator", "str_iterator", "str_ascii_iterator", "enumerate"};
  // A free-threaded build has the owning thread's count after that thread's id and some flags.
  const Address count = objects.layout().objects.size > 2 * sizeof(Address) ? 12 : 0;
  return objects.memory().value<std::uint32_t>(object + count) == 1 &&
         std::ranges::count(kTypes, objects.name_of_type(objects.type_of(object))) > 0;
}

}  // namespace

std::uint64_t progress_mark(const Objects& objects, Address frame, CodeTable::Entry& entry,
                            std::int32_t offset) {
  constexpr Address kSlot = sizeof(Address), kStackInOldFrame = 64;
  const Layout& layout = objects.layout();
  BulkReader& memory = objects.memory();
  const Address slots = frame + layout.details.slots;
  const Address stack =
      layout.minor <= 10 ? memory.pointer(frame + kStackInOldFrame) - slots : entry.code.slot_count * kSlot;
  const std::string_view held =
      memory.bytes(slots, std::min(stack + entry.code.stack_size * kSlot, kMostSlots * kSlot));
  if (held.empty()) return 0;
  std::uint64_t mark = std::hash<std::string_view>()(held);
  if (offset == entry.offset_outside_loops) return mark;

  // The loops' iterators lie at the bottom of the stack. The instruction's operands follow, and only beyond
  // those are there stale slots. From 3.15 each iterator has an index after it.
  Address at = stack;
  for (; const auto slot = value_at<Address>(held, at); at += layout.minor >= 15 ? 2 * kSlot : kSlot) {
    const Address object = *slot & ~kReferenceTags;
    if (!is_loops_iterator(objects, object)) break;
    mark = mark * 31 + objects.word(object, 0);
  }
  if (at == stack) entry.offset_outside_loops = offset;
  return mark;
}

// The opcodes are those of each version's Lib/opcode.py. To mistake other bytes for one costs only time.
bool may_loop(const Objects& objects, Address code) {
  static constexpr std::array<std::string_view, kNewestMinor - kOldestMinor + 1> kJumpsBack = {
      "\x71\x72\x73", "\x71\x72\x73",         "\x26\x8c\xad\xae\xaf\xb0", "\x8c\xf6",
      "\x46\x4d\xf9", "\x4b\xaf\xb0\xfd\xff", "\x4a\xb5\xb6\xfc\xfe"};
  constexpr Address kOldBytecode = 48;
  const Layout& layout = objects.layout();
  BulkReader& memory = objects.memory();
  const std::string bytecode =
      layout.minor <= 10 ? objects.bytes(memory.pointer(code + kOldBytecode)).value_or("")
                         : std::string(memory.bytes(code + layout.code.bytecode, 2 * objects.word(code, 0)));
  for (std::size_t at = 0; at < bytecode.size(); at += 2) {
    if (kJumpsBack.at(layout.minor - kOldestMinor).find(bytecode[at]) != std::string_view::npos) return true;
  }
  return false;
}

}  // namespace stackshot::python
