#pragma once

namespace stackshot::test {

/// How the commands that read recordings grow with each size of one.
void measure_reading();

}  // namespace stackshot::test
