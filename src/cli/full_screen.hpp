#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "stackshot/support/clock.hpp"
#include "stackshot/support/descriptor.hpp"
#include "stackshot/support/signal_mask.hpp"

namespace stackshot::cli {

/// Owns the whole terminal, and gives it back as it was: at the end, on a signal, and for Ctrl-Z.
class FullScreen {
 public:
  struct Input {
    std::string keys;
    bool resized = false;
    bool resumed = false;  // We were stopped for a while.
    bool quit = false;     // A signal asks for it, or the terminal is gone.
  };

  /// Throws UsageError where there is no terminal to own.
  static void check_available();

  FullScreen();
  ~FullScreen();

  /// Returns at that time, or earlier with what happened.
  Input wait(std::optional<Time> until);

  struct Size {
    std::size_t width = 0;
    std::size_t height = 0;
  };

  /// The room that draw() has for its body. A line that is any wider would end in a wrong character.
  static Size body_size();
  static void draw(std::string_view body, std::string_view bottom_line);

 private:
  static void enter();

  BlockedSignals blocked_{std::initializer_list<int>()};  // It puts the old mask back.
  Descriptor signals_;
};

}  // namespace stackshot::cli
