#include "stackshot/runtimes/runtime.hpp"

namespace stackshot {

std::unique_ptr<Runtime> find_stan_tape(AddressSpace& /*space*/, const PlacedModule& /*module*/) {
  return nullptr;
}

}  // namespace stackshot
