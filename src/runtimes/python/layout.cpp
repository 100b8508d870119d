#include "stackshot/runtimes/python/layout.hpp"

#include <array>

namespace stackshot::python {
namespace {

constexpr int kFirstToPublish = 13;
/// Structures still change in alphas and betas.
constexpr std::uint64_t kReleaseCandidate = 0xc;

// clang-format off
/// From 3.13 on, each number is instead the index of the word of _Py_DebugOffsets that holds the offset.
constexpr std::array<Layout, kNewestMinor - kOldestMinor + 1> kLayouts = {{
    {{32, 0, 352,  8,  8, 176, 24, 0,  0}, {24, 32, 104,  0,  0,  0}, {112, 120,   0, 104, 40}, { 8, 16, 32, 32, 2, 48, 72}, {}, 8,  9},
    {{32, 0, 352,  8,  8, 176, 24, 0,  0}, {24, 32,  96,  0,  0,  0}, {112, 120,   0, 104, 40}, { 8, 16, 32, 32, 2, 48, 72}, {}, 8, 10},
    {{40, 0, 360, 16,  8, 152, 56, 8, 16}, {48, 32,  56,  0,  0,  0}, {128, 136, 184, 112, 72}, { 8, 16, 32, 32, 2, 48, 72}, {}, 8, 11},
    {{40, 0, 384, 72,  8, 136, 56, 0,  8}, { 8,  0,  56, 70,  0,  0}, {128, 136, 192, 112, 68}, { 8, 16, 32, 32, 2, 40, 56}, {}, 8, 12},
    {{ 5, 8,  14,  9, 21,  24, 23, 0,  0}, {29, 30,  31, 33,  0,  0}, { 37,  38,  43,  35, 39}, {45, 65, 66, 68, 0, 70,  0}, {}, 0, 13},
    {{ 5, 8,  15,  9, 24,  27, 26, 0,  0}, {32, 33,  34, 36, 38, 49}, { 42,  43,  48,  40, 44}, {51, 75, 76, 78, 0, 80,  0}, {}, 0, 14},
    {{ 5, 8,  15,  9, 24,  30, 26, 0,  0}, {40, 41,  42, 44, 46, 57}, { 50,  51,  56,  48, 52}, {59, 87, 88, 90, 0, 92,  0}, {}, 0, 15},
}};

/// The first two are such indexes too. The rest are offsets in a build that has a GIL.
constexpr std::array<Layout::Details, kLayouts.size()> kDetails = {{
    {856, 816, 360, 16, 36, 32, 28, 64, 72,  88, 24,   0,  0},
    {856, 816, 352, 16, 36, 32, 28, 64, 72,  88, 24,   0,  0},
    {888, 848,  72, 56, 48, 68, 76, 32, 96, 104, 24, 872, 24},
    {944, 312,  72, 52, 48, 64, 72, 32, 96, 104, 24, 880, 24},
    { 11,  72,  72, 52, 48, 64, 72, 32, 96, 104, 24, 880, 24},
    { 12,  82,  80, 52, 48, 64, 72, 32, 96, 104, 32, 880, 24},
    { 12,  95,  80, 52, 48, 64, 72, 32, 96, 104, 32, 888, 24},
}};
// clang-format on

/// _Py_DebugOffsets begins _PyRuntime (CPython, Include/internal/pycore_debug_offsets.h).
std::optional<Layout> published(Layout layout, std::uint64_t version, std::string_view runtime) {
  constexpr Address kVersion = 1;
  constexpr Address kFreeThreaded = 2;
  constexpr Address kLargestOffset = Address{1} << 20;
  const auto word = [&](Address index) {
    return value_at<Address>(runtime, index * sizeof(Address)).value_or(UINT64_MAX);
  };
  if (word(kVersion) != version) return std::nullopt;
  auto& [threads, frame, code, objects, details, gil_holder, minor] = layout;
  // The flag's offset counts from the collector's state, whose own is in the word before that of the modules.
  details.collecting = word(details.modules - 1) + word(details.collecting);
  details.modules = word(details.modules);
  for (Address* field : {&threads.interpreters,
                         &threads.next_interpreter,
                         &threads.gil,
                         &threads.first,
                         &threads.next,
                         &threads.pthread,
                         &threads.frame,
                         &frame.previous,
                         &frame.code,
                         &frame.instruction,
                         &frame.owner,
                         &frame.copy_index,
                         &frame.copies_in_code,
                         &code.name,
                         &code.line_table,
                         &code.bytecode,
                         &code.file,
                         &code.first_line,
                         &objects.type,
                         &objects.size,
                         &objects.bytes_data,
                         &objects.text_state,
                         &objects.ascii_data}) {
    if (*field != 0) *field = word(*field);
    if (*field > kLargestOffset) return std::nullopt;
  }
  const bool is_free_threaded = word(kFreeThreaded) != 0;
  objects.text_kind_bit = is_free_threaded && minor >= 14 ? 8 : 2;
  objects.compact_data = objects.ascii_data + 16;
  gil_holder = is_free_threaded ? 16 : 8;
  if (is_free_threaded) {
    // Each object's header has two more words, and the collector keeps none before it.
    for (Address* field :
         {&details.argument_count, &details.flags, &details.stack_size, &details.slot_count, &details.names,
          &details.slot_names, &details.cells, &details.tuple_items, &details.shared_keys})
      *field += 16;
    details.dict_before -= 16;
  }
  return layout;
}

}  // namespace

std::optional<Layout> layout_of(std::uint64_t version, std::string_view runtime) {
  const std::uint64_t minor = version >> 16 & 0xff;
  if (version >> 24 != 3 || minor < kOldestMinor || minor > kNewestMinor ||
      (version >> 4 & 0xf) < kReleaseCandidate)
    return std::nullopt;
  Layout layout = kLayouts.at(minor - kOldestMinor);
  layout.details = kDetails.at(minor - kOldestMinor);
  return minor < kFirstToPublish ? layout : published(layout, version, runtime);
}

}  // namespace stackshot::python
