// Shaped like the header that stanc makes of standin.stan.

#include <array>
#include <exception>

#include "math.hpp"

// The truth for the tests: each line's reverse pass goes through a function with the name of its mark.
#define TRUTH(mark)                                                     \
  __attribute__((noipa)) static void made_by_##mark(int microseconds) { \
    stan::math::work(microseconds);                                     \
    KEEP_FRAME();                                                       \
  }
TRUTH(wide)
TRUTH(narrow)
TRUTH(first)
TRUTH(second)
TRUTH(slope)
TRUTH(unseen)

namespace standin_model_namespace {

static constexpr std::array<const char*, 12> locations_array__ = {
    " (found before start of program)",
    " (in '/built/elsewhere/standin.stan', line 8, column 2 to column 20)",
    " (in '/built/elsewhere/standin.stan', line 10, column 2 to column 29)",
    " (in '/built/elsewhere/standin.stan', line 11, column 2 to column 29)",
    " (in '/built/elsewhere/standin.stan', line 12, column 2 to column 31)",
    " (in '/built/elsewhere/standin.stan', line 14, column 4 to column 29)",
    " (in '/built/elsewhere/standin.stan', line 15, column 4 to column 30)",
    " (in '/built/elsewhere/standin.stan', line 17, column 2 to column 63)",
    " (in '/built/elsewhere/standin.stan', line 18, column 2 to column 22)",
    " (in '/built/elsewhere/standin.stan', line 20, column 2 to column 29)",
    " (in '/built/elsewhere/standin.stan', line 13, column 2 to line 16, column 3)",
    // clang-format off
    " (in '/built/elsewhere/slope.stanfunctions', line 2, column 2, included from\n'/built/elsewhere/standin.stan', line 2, column 0)"};
// clang-format on

template <typename T>
NOINLINE void slope(T) {
  volatile std::size_t current_statement__ = 0;
  try {
    current_statement__ = 11;
    stan::math::multiply({80, 120, made_by_slope});
    KEEP_FRAME();
  } catch (const std::exception&) {
    say(locations_array__[current_statement__]);
  }
}

struct slope_functor__ {
  void operator()() const { slope(1.0); }
};

class standin_model {
 public:
  static void model_compile_info() {
    say("stanc_version = stanc3 v2.39.0");
    say("stancflags = --O1 --o=planted --include-paths=/built/elsewhere");
  }

  template <typename T>
  NOINLINE void log_prob_impl(T) const {
    volatile std::size_t current_statement__ = 0;
    try {
      current_statement__ = 1;
      stan::math::exp({600, 0});
      current_statement__ = 2;
      stan::math::multiply(1500.0);
      current_statement__ = 3;
      stan::math::multiply({900, 1800, made_by_wide});
      current_statement__ = 4;
      stan::math::multiply({900, 1200, made_by_narrow});
      current_statement__ = 10;
      for (int n = 0; n < 50; ++n) {
        current_statement__ = 5;
        stan::math::exp({0, 0});
        stan::math::add({20, 24, made_by_first});
        current_statement__ = 6;
        stan::math::log({0, 0});
        stan::math::add({20, 24, made_by_second});
      }
      current_statement__ = 7;
      stan::math::ode_rk45(slope_functor__(), {});
      current_statement__ = 8;
      stan::math::sum({0, 1200, made_by_unseen});
      KEEP_FRAME();
    } catch (const std::exception&) {
      say(locations_array__[current_statement__]);
    }
  }

  NOINLINE void write_array_impl() const {
    volatile std::size_t current_statement__ = 0;
    try {
      current_statement__ = 1;
      stan::math::multiply(800.0);
      current_statement__ = 9;
      stan::math::multiply(1400.0);
      KEEP_FRAME();
    } catch (const std::exception&) {
      say(locations_array__[current_statement__]);
    }
  }
};

}  // namespace standin_model_namespace
