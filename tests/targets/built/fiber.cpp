#include <boost/context/fiber.hpp>

#include "../target.hpp"

volatile bool forever = true;

NOINLINE void work() {
  ready();
  while (forever) {
  }
}

int main() {
  boost::context::fiber([](boost::context::fiber&& back) {
    work();
    return std::move(back);
  }).resume();
}
