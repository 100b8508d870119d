#include "stackshot/knowledge/mpi.hpp"

#include "stackshot/support/pattern.hpp"

namespace stackshot {

bool is_mpi_call(std::string_view plain_name) {
  static const Pattern mpi_call("(?i)^[po]?mpi_");
  return mpi_call.matches(plain_name);
}

}  // namespace stackshot
