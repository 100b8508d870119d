#include "stackshot/symbols/stan/stan.hpp"

#include "stackshot/symbols/stan/model_lines.hpp"

namespace stackshot {

void add_stan_lines(Recording& recording, std::span<const Observation> /*observations*/,
                    const std::map<Id, const LoadedModule*>& /*modules*/, const SymbolOptions& /*options*/) {
  map_stan_frames(recording);
}

}  // namespace stackshot
