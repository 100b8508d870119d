// Pays one kind of cost, which the argument names, in equal parts from eight functions.

#include <cstring>
#include <mutex>
#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "target.hpp"

template <typename Value>
Value* escaped(Value* pointer) {
  asm volatile("" : "+r"(pointer) : : "memory");
  return pointer;
}

std::mutex mutex;
std::vector<char> original(1 << 16);
std::vector<char> duplicate(original.size());
std::ostringstream stream;

template <int Payer>
NOINLINE void pay(char kind) {
  if (kind == 'a') delete[] escaped(new char[5000 + Payer]);
  if (kind == 'c') std::memcpy(escaped(duplicate.data()), original.data(), original.size() - Payer);
  if (kind == 'l') const std::lock_guard lock(*escaped(&mutex));
  if (kind == 'f') stream.seekp(0) << 0.1 * Payer;
  try {
    if (kind == 'e') throw std::range_error("out of range");
  } catch (const std::range_error&) {
    KEEP_FRAME();
  }
  asm volatile("# %0" : : "i"(Payer));
}

template <int... Payers>
void pay_all(char kind, std::integer_sequence<int, Payers...> /*payers*/) {
  (pay<Payers>(kind), ...);
}

int main(int /*argc*/, char** argv) {
  ready();
  for (;;) pay_all(argv[1][0], std::make_integer_sequence<int, 8>());
}
