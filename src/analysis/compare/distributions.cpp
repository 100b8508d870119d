#include "distributions.hpp"

#include <algorithm>
#include <boost/math/distributions/chi_squared.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>

#include "stackshot/analysis/compare/runs.hpp"

namespace stackshot {
namespace {

using InDoubles = boost::math::policies::policy<boost::math::policies::promote_double<false>>;

}  // namespace

double student_bound(double freedom, double chance) {
  return quantile(complement(boost::math::students_t_distribution<double, InDoubles>(freedom), chance));
}

double chi_squared_bound(double freedom, double chance) {
  return quantile(complement(boost::math::chi_squared_distribution<double, InDoubles>(freedom), chance));
}

double sum_of_squares(const std::vector<double>& values) {
  const double mean = mean_of(values);
  double sum = 0;
  for (const double value : values) sum += (value - mean) * (value - mean);
  return sum;
}

std::vector<double> logarithms(std::vector<double> seconds) {
  for (double& value : seconds) value = std::log(std::max(value, 1e-9));
  return seconds;
}

}  // namespace stackshot
