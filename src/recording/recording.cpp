#include "stackshot/recording/recording.hpp"

#include <array>

#include "stackshot/support/files.hpp"

namespace stackshot {

using namespace std::string_view_literals;

std::string_view Module::name() const { return base_name(path); }

std::string_view to_string(StackEnd end) {
  static constexpr std::array kNames = {"complete"sv, "inferred"sv, "cut"sv};
  return kNames.at(static_cast<std::size_t>(end));
}

std::string_view to_string(ThreadState state) {
  static constexpr std::array kNames = {"running"sv, "blocked"sv, "stopped"sv};
  return kNames.at(static_cast<std::size_t>(state));
}

std::string_view to_string(Language language) {
  static constexpr std::array kNames = {"native"sv, "python"sv, "r"sv, "stan"sv};
  return kNames.at(static_cast<std::size_t>(language));
}

std::string_view to_string(FrameRole role) {
  static constexpr std::array kNames = {"plain"sv, "interpreter"sv, "reverse"sv};
  return kNames.at(static_cast<std::size_t>(role));
}

}  // namespace stackshot
