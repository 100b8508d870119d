#include "stackshot/recording/recording.hpp"

#include <array>

#include "stackshot/support/files.hpp"

namespace stackshot {

std::string_view Module::name() const { return base_name(path); }

std::string_view to_string(StackEnd end) {
  return std::array{"complete", "inferred", "cut"}.at(static_cast<std::size_t>(end));
}

std::string_view to_string(ThreadState state) {
  return std::array{"running", "blocked", "stopped"}.at(static_cast<std::size_t>(state));
}

std::string_view to_string(Language language) {
  return std::array{"native", "python", "r", "stan"}.at(static_cast<std::size_t>(language));
}

std::string_view to_string(FrameRole role) {
  return std::array{"plain", "interpreter", "reverse"}.at(static_cast<std::size_t>(role));
}

}  // namespace stackshot
