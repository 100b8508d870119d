// As arguments.c, for references and the classes of libraries.

#include <complex>
#include <eigen3/Eigen/Core>
#include <string>
#include <string_view>
#include <vector>

#include "../target.hpp"

#define USE(value) asm volatile("" : : "g"(value) : "memory")

enum class Colour : signed char { red, green, blue = -5 };

struct Base {
  long whole;
};

struct Pair : Base {
  double real;
};

struct Inputs {
  std::string text;
  std::string endless;
  std::vector<Pair> items;
  Eigen::MatrixXd matrix;
  Eigen::VectorXf column;
};

NOINLINE void work(long k) { USE(k); }

NOINLINE void references(const long& k, const double& half, const Colour& colour, Pair&& pair,
                         const std::complex<double>& complex) {
  work(k);
  USE(&k);
  USE(&half);
  USE(&colour);
  USE(&pair);
  USE(&complex);
}

NOINLINE void strings(long k, const std::string& text, const std::string& endless, std::string_view view) {
  work(k);
  USE(&text);
  USE(&endless);
  USE(view.data());
  USE(view.size());
}

NOINLINE void sizes(long k, const std::vector<Pair>& items, const Eigen::MatrixXd& matrix,
                    const Eigen::VectorXf& column, const Eigen::Matrix<double, 2, 3>& fixed,
                    const Eigen::Map<const Eigen::VectorXf>& mapped) {
  work(k);
  USE(&items);
  USE(&matrix);
  USE(&column);
  USE(&fixed);
  USE(&mapped);
}

NOINLINE void drive(long k, const Inputs& inputs) {
  static const Eigen::Matrix<double, 2, 3> fixed = Eigen::Matrix<double, 2, 3>::Zero();
  const double half = static_cast<double>(k) + 0.5;
  const Colour colour = k % 3 == 0 ? Colour::red : k % 3 == 1 ? Colour::green : Colour::blue;
  references(k + 0, half, colour, Pair{{k}, half}, {half, -1});
  strings(k, inputs.text, inputs.endless, {inputs.text.data(), inputs.text.size()});
  sizes(k, inputs.items, inputs.matrix, inputs.column, fixed, {inputs.column.data(), k % 7});
  USE(k);
}

int main() {
  std::vector<Inputs> all;
  for (long k = 0; k < 1000; ++k) {
    // NOLINTNEXTLINE(performance-inefficient-vector-operation)
    all.push_back({std::string(k % 2 * 20, '.') + std::to_string(k), std::string(500, 'x'),
                   std::vector<Pair>(k % 5), Eigen::MatrixXd(k % 3 + 1, 4), Eigen::VectorXf(k % 7)});
  }
  const Inputs* inputs = all.data();
  ready();
  for (long turn = 0;; ++turn) drive(100 + turn % 900, inputs[100 + turn % 900]);
}
