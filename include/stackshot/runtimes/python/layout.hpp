#pragma once

#include <pthread.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "stackshot/support/bytes.hpp"

namespace stackshot::python {

inline constexpr int kOldestMinor = 9;
inline constexpr int kNewestMinor = 15;

/// The low bits of what a frame holds are tags, from 3.14.
inline constexpr Address kReferenceTags = 3;

/// Where one build of CPython 3 keeps what we read. Each is an offset into a structure, or 0 where that build
/// has no such field. tests/targets/scripts/layout.c prints them from the build's own headers.
struct Layout {
  struct Threads {
    Address interpreters;      // In _PyRuntime.
    Address next_interpreter;  // In an interpreter, as are the next two.
    Address gil;               // A pointer. Up to 3.11 the lock itself, in _PyRuntime.
    Address first;
    Address next;  // In a thread state, as are the next two.
    Address pthread;
    Address frame;  // In 3.11 and 3.12, its _PyCFrame, which has the next two.
    Address cframe_frame;
    Address cframe_previous;
  } threads;
  struct Frame {
    Address previous;
    Address code;
    Address instruction;  // A pointer. Up to 3.10 an int.
    Address owner;
    Address copy_index;      // Which copy of the bytecode a free-threaded build is running,
    Address copies_in_code;  // and where the code object lists those.
  } frame;
  struct Code {
    Address name;
    Address line_table;
    Address bytecode;
    Address file;
    Address first_line;
  } code;
  struct Objects {
    Address type;
    Address size;
    Address bytes_data;
    Address text_state;
    Address text_kind_bit;
    Address ascii_data;
    Address compact_data;
  } objects;
  struct Details {
    Address modules;  // In an interpreter, as is the next.
    Address collecting;
    Address slots;           // In a frame: its variables, and then its stack of values.
    Address argument_count;  // In a code object, as are the next six.
    Address flags;
    Address stack_size;
    Address slot_count;  // Up to 3.10, without those of cells.
    Address names;
    Address slot_names;
    Address cells;  // The kind of each slot. Up to 3.10, the names of the cells.
    Address tuple_items;
    Address shared_keys;  // In a class.
    Address dict_before;  // How far an instance's dict lies before it.
  } details;
  Address gil_holder;  // In the lock.
  Address minor;

  Address gil_locked() const { return gil_holder + 8; }
  /// Three words, and then two condition variables with their mutexes.
  Address gil_size() const {
    return gil_holder + 24 + 2 * (sizeof(pthread_cond_t) + sizeof(pthread_mutex_t));
  }
};

/// How much of the start of _PyRuntime layout_of() needs.
inline constexpr std::size_t kPublishedBytes = 768;

/// Nothing for a version that is not known. `version` is as PY_VERSION_HEX.
std::optional<Layout> layout_of(std::uint64_t version, std::string_view runtime);

}  // namespace stackshot::python
