#pragma once

// What is known of the code that hands work to other threads and processes. The rule that joins their stacks
// needs no list of libraries. These facts only tell it more of the common ones.

#include <cstdint>
#include <string>
#include <string_view>

#include "stackshot/recording/recording.hpp"

namespace stackshot {

enum class PoolKind : std::uint8_t {
  unknown,    // Any library. It may have threads for other ends than to serve its callers.
  serving,    // Its workers do nothing but what its callers ask.
  scheduler,  // The same, and it has no work of its own: a thread that is in it and in no task waits.
};

/// The library that a function belongs to.
struct Library {
  std::string name;  // Empty for the program itself, and for plumbing.
  PoolKind kind = PoolKind::unknown;
  /// It starts threads or processes for anyone, or passes calls on, and so says nothing of whose they are.
  bool is_plumbing = false;
};

/// `has_lines` where its frames have a source file, so that it is known not to be the user's.
Library library_of(const Recording& recording, const Function& function, std::string_view plain_name,
                   bool has_lines);

/// In a forked process, the frames outside such a function are left over from the parent.
bool is_forking_function(std::string_view plain_name);
bool is_forking_source(std::string_view line);
/// What a worker process is started to run, though by a command that looks like a user's script.
bool is_worker_command(std::string_view plain_name);

/// The two ends of C++'s futures, which any pool can use.
bool runs_packaged_task(std::string_view plain_name);
bool awaits_future(std::string_view plain_name);

}  // namespace stackshot
