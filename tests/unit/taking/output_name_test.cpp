#include "stackshot/session/output_name.hpp"

#include "harness/catch.hpp"
#include "stackshot/knowledge/launchers.hpp"
#include "stackshot/support/error.hpp"

namespace stackshot {

TEST_CASE("an output's name is filled in", "[names]") {
  CHECK(expand_name("%c-%p.%h.%r.100%%.shot", {"sim", 41, "node", 3}) == "sim-41.node.3.100%.shot");
  CHECK(expand_name("%c.shot", {"../up\n", 41, "node"}) == "_._up_.shot");
  CHECK_THROWS_AS(expand_name("50%", {}), UsageError);
}

TEST_CASE("ranks on different machines with one PID get different files", "[names]") {
  CHECK(expand_name("%c-%p.shot", {"sim", 41, "a", 0}) == "sim-41.shot");
  CHECK(expand_name("%c-%p.shot", {"sim", 41, "b", 1}) == "sim-41.rank1.shot");
  CHECK(window_name("sim-41.shot", 2) == "sim-41.2.shot");
  CHECK(window_name("sim.shot.zst", 2) == "sim.2.shot.zst");
  CHECK(report_name("sim.shot.zst") == "sim.txt");
  CHECK(window_name("plain", 3) == "plain.3");
  CHECK(report_name("sim-41.2.shot") == "sim-41.2.txt");
}

TEST_CASE("MPI's own rank counts before Slurm's", "[names]") {
  CHECK(rank_in({"SLURM_PROCID=1", "OMPI_COMM_WORLD_RANK=17"}) == 17);
  CHECK(rank_in({"PMI_RANK=x", "SLURM_PROCID=1"}) == 1);
  for (const std::string name : {"FLUX_TASK_RANK", "PALS_RANKID", "PMI_ID"})
    CHECK(rank_in({"SLURM_PROCID=1", name + "=5"}) == 5);
  CHECK(rank_in({"FLUX_TASK_RANK=1", "PMI_RANK=5"}) == 5);
  CHECK_FALSE(rank_in({"MY_PMI_RANK=2", "PMI_RANK=-1"}));
}

}  // namespace stackshot
