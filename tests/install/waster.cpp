#include "../targets/target.hpp"

int main() {
  ready();
  while (true) {
    spin_for(0.008);  // @waste
    spin_for(0.002);
  }
}
