#pragma once

// The one way to make, replace or remove a file. A name that the user gave follows only the user's own links.
// A name that we chose follows none, and replaces only a file that we wrote. The result is no more readable
// than the file that it replaces, or than any input (privacy.hpp). Under sudo, its caller can read it.

#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "stackshot/support/descriptor.hpp"
#include "stackshot/support/error.hpp"

namespace stackshot {

struct OutputName {
  /// Whether an open file is one that we write under such a name.
  using Recognizer = bool (*)(int file);

  // NOLINTNEXTLINE(google-explicit-constructor): a plain path is one that the user gave.
  OutputName(std::string given) : path(std::move(given)) {}
  OutputName(std::string chosen, Recognizer recognizer) : path(std::move(chosen)), is_ours(recognizer) {}

  std::string path;
  Recognizer is_ours = nullptr;  // Null for a name that the user gave.
};

/// Replaces the file in one step, so that a failure leaves the old one, or none. A device or a pipe is
/// written in place. Throws Error.
void write_atomically(const OutputName& name, std::string_view bytes);
/// The same for contents that are too large to hold. `produce` hands them over piece by piece.
using PieceSink = std::function<void(std::string_view)>;
void write_in_pieces(const OutputName& name, const std::function<void(const PieceSink&)>& produce);

/// Throws the Error that write_atomically would, short of a full disk, and leaves nothing behind.
void check_writable(const OutputName& name);

/// The name itself, unless we chose it and something else has it. Then NAME.new.txt, NAME.new2.txt and so on.
OutputName free_name(const OutputName& name);

/// For reading, the regular file that writing would replace, if there is one.
Descriptor open_replaced(const OutputName& name);

/// Removes that file.
void remove_output(const OutputName& name);

/// What is written from now on is no more readable than that file.
void keep_as_private_as(const OutputName& name);

/// Throws Error.
Descriptor open_for_appending(const std::string& path);
/// Call this before an input's text is appended.
void make_as_private_as_inputs(int file);

Error write_error(const std::string& path, int error_number);

}  // namespace stackshot
