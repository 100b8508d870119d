#include "stackshot/knowledge/launchers.hpp"

#include "stackshot/support/pattern.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {

namespace {

std::optional<int> rank_named(const std::vector<std::string>& environment, std::string_view name) {
  for (const std::string_view variable : environment) {
    const auto rank =
        variable.starts_with(name) ? parse_integer<int>(variable.substr(name.size())) : std::nullopt;
    if (rank && *rank >= 0) return rank;
  }
  return std::nullopt;
}

}  // namespace

std::optional<int> mpi_rank_in(const std::vector<std::string>& environment) {
  for (const std::string_view name :
       {"OMPI_COMM_WORLD_RANK=", "PMIX_RANK=", "PMI_RANK=", "PMI_ID=", "PALS_RANKID="}) {
    if (const auto rank = rank_named(environment, name)) return rank;
  }
  return std::nullopt;
}

std::optional<int> rank_in(const std::vector<std::string>& environment) {
  // A scheduler's comes last: under mpirun in its job, it numbers the launcher's daemons, not the ranks.
  std::optional<int> rank = mpi_rank_in(environment);
  if (!rank) rank = rank_named(environment, "FLUX_TASK_RANK=");
  return rank ? rank : rank_named(environment, "SLURM_PROCID=");
}

bool is_launcher(std::string_view command) {
  static const Pattern launcher(
      R"(^((ba|da|z|k|c|tc|fi)?sh|g?make|ninja|ctest|cmake|xargs|time|timeout|srun|slurmstepd)"
      R"(|mpi(run|exec)(\..*)?|orte(run|d)|prte(run|d)?|hydra_pmi_proxy)$)");
  return launcher.matches(command);
}

}  // namespace stackshot
