// A plain loop over arrays, for each way of building it.

#include <stdlib.h>

#include "timer.h"

__attribute__((noinline)) void smooth(double* to, const double* from, int size) {
  for (int at = 1; at + 1 < size; ++at) to[at] = (from[at - 1] + from[at] + from[at + 1]) / 3;
}

int main(int argc, char** argv) {
  const int size = 100000 + argc;
  double* values = calloc(2 * (size_t)size, sizeof *values);
  for (start_span(); !is_over;) smooth(values, values + size, size);
  free(values);
  return argv == NULL;
}
