#include "stackshot/views/formats/exports.hpp"

namespace stackshot {

std::optional<Profile> parallel_wall_clock(const Profile& profile) {
  Profile shown = as_shown(profile);
  if (!shown.wall || !shown.wall->is_parallel) return std::nullopt;
  return shown;
}

}  // namespace stackshot
