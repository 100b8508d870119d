#pragma once

#include <cstdint>
#include <map>

#include "stackshot/support/clock.hpp"

namespace stackshot {

/// What our stops have cost the targets.
struct PauseTotals {
  std::uint64_t stops = 0;
  Duration paused{};
  std::uint32_t short_transfers = 0;
  std::map<long, std::uint32_t> disturbed;  // By the call's number. The short transfers are among them.
};

}  // namespace stackshot
