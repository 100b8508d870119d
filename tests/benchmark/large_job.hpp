#pragma once

#include <cstddef>
#include <string>

namespace stackshot::test {

struct JobFiles {
  double packed_bytes = 0;
  double json_bytes = 0;
};

/// Fills a folder with a .shot.zst of 100 samples for each rank of an imagined Stan job. Rank 0 also writes
/// the output, which the others wait for.
JobFiles write_large_job(const std::string& folder, std::size_t ranks);

}  // namespace stackshot::test
