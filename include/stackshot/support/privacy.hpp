#pragma once

// An output is no more readable than the least readable file that went into it. The reading door tells of
// each file here, and the writing door asks, so no code between the two has to pass it on.

#include <sys/types.h>

#include <memory>
#include <optional>

namespace stackshot {

/// Who may read something, besides its owner.
struct Audience {
  bool is_everyone = true;
  std::optional<gid_t> group;  // Where it is not everyone.

  static Audience nobody() { return {false, std::nullopt}; }
  void narrow_to(const Audience& other);
};

/// By an open file's own permissions.
Audience audience_of(int file);

/// What we write from now on may hold text from this open file. `reader` is known to be able to read it.
/// `root` is the folder that its path counts from, where that is not our own root.
void note_input(int file, uid_t reader, int root = -1);
/// The same for a recording or a core, whose owner may keep what is made of it.
void note_named_input(int file);
/// For text that is no file's, such as values from a process's memory.
void note_private_input(const Audience& audience = Audience::nobody());

/// Who may read a new file in this open folder. A closed folder around an input hides that input, but asks
/// nothing of an output that lies inside it too.
Audience audience_of_inputs(int folder);
/// Whether the recordings that were read are this user's, and all else is public or was opened as that user.
bool are_inputs_of(uid_t user);

/// While it lives, outputs answer only for inputs that are read after it was made. It is for a command that
/// makes one output from each of several inputs.
class SeparateInputs {
 public:
  struct Inputs;

  SeparateInputs();
  SeparateInputs(const SeparateInputs&) = delete;
  ~SeparateInputs();

 private:
  std::unique_ptr<Inputs> earlier_;
};

}  // namespace stackshot
