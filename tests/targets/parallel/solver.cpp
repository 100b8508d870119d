// `solver TIME` is busy until that time on the monotonic clock, and `solver +SECONDS` for so long.

#include <cstdlib>

#include "../target.hpp"

int main(int, char** argv) {
  spin_until(std::atof(argv[1]) + (argv[1][0] == '+' ? now() : 0));  // @solving
  KEEP_FRAME();
}
