// Shaped like the header that stanc makes of standin.stan, with waits on the clock in place of mathematics.

#include <array>
#include <exception>

#include "../target.hpp"

namespace standin_model_namespace {

static constexpr std::array<const char*, 4> locations_array__ = {
    " (found before start of program)", " (in 'standin.stan', line 10, column 2 to column 19)",
    " (in '/built/elsewhere/standin.stan', line 13, column 2 to column 27)",
    " (in 'standin.stan', line 3, column 4 to column 18, included from\n'other.stan', line 1, column 0)"};

template <typename T>
NOINLINE void slow(T) {
  std::size_t current_statement__ = 0;
  try {
    current_statement__ = 3;
    spin_for(0.015);
    KEEP_FRAME();
  } catch (const std::exception&) {
    say(locations_array__[current_statement__]);
  }
}

class standin_model {
 public:
  template <typename T>
  NOINLINE void log_prob_impl(T mu) const {
    std::size_t current_statement__ = 0;
    try {
      current_statement__ = 1;
      spin_for(0.005);
      current_statement__ = 2;
      slow(mu);
      KEEP_FRAME();
    } catch (const std::exception&) {
      say(locations_array__[current_statement__]);
    }
  }

  NOINLINE void write_array_impl() const {
    std::size_t current_statement__ = 0;
    try {
      current_statement__ = 1;
      spin_for(0.010);
      KEEP_FRAME();
    } catch (const std::exception&) {
      say(locations_array__[current_statement__]);
    }
  }

  template <typename T>
  NOINLINE void log_prob(T mu) const {
    log_prob_impl(mu);
    KEEP_FRAME();
  }
};

}  // namespace standin_model_namespace
