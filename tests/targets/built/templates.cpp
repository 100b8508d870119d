// A program with deep chains of inlined templates and lambdas, to compare symbolizers on. With an argument
// it runs for good.

#include <algorithm>
#include <cstdio>
#include <eigen3/Eigen/Dense>
#include <functional>
#include <map>
#include <regex>

#include "../target.hpp"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  allow_tracing();
  const Eigen::MatrixXd matrix = Eigen::MatrixXd::Random(argc + 8, argc + 8);
  const Eigen::VectorXd solution =
      (matrix.transpose() * matrix).llt().solve(matrix.col(0).array().exp().matrix());
  std::map<std::string, std::function<double(double)>> steps;
  steps[argv[0]] = [&](double scale) {
    std::vector<double> values(solution.begin(), solution.end());
    std::sort(values.begin(), values.end(),
              [&](double left, double right) { return left * scale < right * scale; });
    return values[0] + (solution * scale).squaredNorm();
  };
  double total = 0;
  for (long round = 0; round == 0 || argc > 1; ++round) {
    total += steps.begin()->second(argc) + (std::regex_search(argv[0], std::regex("a+b")) ? 1 : 0);
  }
  std::printf("%f\n", total);
}
