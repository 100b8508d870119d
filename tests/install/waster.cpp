// Usage: waster [SECONDS]

#include <cstdlib>

#include "../targets/target.hpp"

int main(int argc, char** argv) {
  ready();
  const double end = now() + (argc > 1 ? std::atof(argv[1]) : 3600);
  while (now() < end) {
    spin_for(0.008);  // @waste
    spin_for(0.002);
  }
}
