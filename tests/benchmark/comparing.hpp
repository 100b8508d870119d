#pragma once

namespace stackshot::test {

void measure_guard();
void measure_scale();

}  // namespace stackshot::test
