// Sleeps for longer than any test.

#include "target.hpp"

int main() {
  ready();
  sleep(3600);
}
