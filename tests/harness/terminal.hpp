#pragma once

#include <string>

#include "harness/child.hpp"
#include "harness/paths.hpp"

namespace stackshot::test {

/// A command in a real terminal: a tmux server of its own, which ends with this object.
class Terminal {
 public:
  Terminal(const Words& command, int columns, int rows);
  ~Terminal();

  /// Each word is one of tmux's key names, or else text to type.
  void press(const Words& keys) const;
  void resize(int columns, int rows) const;
  std::string screen() const;
  /// Gives the first screen that holds the text. Throws with the last one at the deadline.
  std::string wait_for(const std::string& text) const;
  /// One of tmux's formats, such as alternate_on or pane_tty.
  std::string property(const std::string& name) const;

 private:
  Words tmux(const Words& arguments) const;

  Scratch scratch_;
};

}  // namespace stackshot::test
