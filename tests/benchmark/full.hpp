#pragma once

// What a target feels with every processor busy. Each prints a table.

namespace stackshot::test {

void measure_full_pause();
void measure_full_slowdown();
void measure_full_launch();
void measure_full_bias();
void measure_large_frame();
void measure_no_stop();

}  // namespace stackshot::test
