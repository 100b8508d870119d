#include "stackshot/stan/stan.hpp"

#include "stackshot/stan/model_lines.hpp"
#include "stackshot/stan/reverse_pass.hpp"

namespace stackshot {

void add_stan_lines(Recording& recording, std::span<const Observation> observations,
                    const std::map<Id, const LoadedModule*>& modules, const SymbolOptions& options) {
  const OperatorUses uses = map_stan_frames(recording, modules, options);
  place_reverse_pass(recording, observations, uses);
}

}  // namespace stackshot
