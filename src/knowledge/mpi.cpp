#include "stackshot/knowledge/mpi.hpp"

#include "stackshot/support/pattern.hpp"

namespace stackshot {

bool is_mpi_call(std::string_view plain_name, bool in_program) {
  static const Pattern mpi_call("(?i)^[po]?mpi_");
  static const Pattern standard("^P?MPI_[A-Z][a-z_]+$");
  return (in_program ? standard : mpi_call).matches(plain_name);
}

bool is_mpi_wait(std::string_view plain_name) {
  static const Pattern mpi_wait(
      "(?i)^[po]?mpi_(wait|test|[sr]?send|m?recv|i?m?probe|barrier|bcast|(all)?(reduce|gather)|alltoall|"
      "scatter"
      "|(ex)?scan|neighbor_|finalize|comm_(split|dup|create)|win_(fence|wait|lock|unlock|flush|complete|"
      "start))");
  return mpi_wait.matches(plain_name);
}

}  // namespace stackshot
