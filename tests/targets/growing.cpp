// Lines whose time the clock fixes, as n, n log n, n^2 and n^3. The arguments are n, from 1 to 4, and a unit
// in seconds.

#include <cmath>
#include <cstdlib>

#include "target.hpp"

int main(int, char** argv) {
  const double n = std::atof(argv[1]);
  const double unit = std::atof(argv[2]);
  spin_for(unit * 16 * n);                         // @linear
  spin_for(unit * 1.3 * n * std::log2(n * 1000));  // @sorting
  spin_for(unit * 4 * n * n);                      // @quadratic
  spin_for(unit * n * n * n);                      // @cubic
  KEEP_FRAME();
}
