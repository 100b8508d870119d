#include "stackshot/debuginfo/package.hpp"

#include "input.hpp"
#include "stackshot/support/bytes.hpp"

using namespace stackshot;

void fuzz(std::string_view input) {
  // The first slots hold the IDs of units.
  for (std::uint64_t slot = 0; slot < 4; ++slot)
    unit_in_package([&](const std::string&) { return input; },
                    value_at<std::uint64_t>(input, 16 + 8 * slot).value_or(0));
}
