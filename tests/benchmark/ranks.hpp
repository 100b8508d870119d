#pragma once

namespace stackshot::test {

/// The commands that read a folder of 100,000 ranks. Needs 6 GB in the temporary folder.
void measure_ranks();

}  // namespace stackshot::test
