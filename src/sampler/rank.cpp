#include "stackshot/sampler/rank.hpp"

#include <sys/utsname.h>

#include "stackshot/support/text.hpp"

namespace stackshot {

std::optional<int> rank_in(const std::vector<std::string>& environment) {
  // Slurm's comes last: under mpirun in a Slurm job, it numbers the launcher's daemons, not the ranks.
  for (const std::string_view name : {"OMPI_COMM_WORLD_RANK=", "PMIX_RANK=", "PMI_RANK=", "SLURM_PROCID="}) {
    for (const std::string_view variable : environment) {
      const auto rank =
          variable.starts_with(name) ? parse_integer<int>(variable.substr(name.size())) : std::nullopt;
      if (rank && *rank >= 0) return rank;
    }
  }
  return std::nullopt;
}

std::string host_name() {
  utsname system{};
  ::uname(&system);
  return system.nodename;
}

}  // namespace stackshot
