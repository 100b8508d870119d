#pragma once

// The distributions that comparisons need, from a library that is slow to compile.

#include <vector>

namespace stackshot {

inline constexpr double kZ95 = 1.959963984540054;

/// The value that Student's t exceeds with this chance.
double student_bound(double freedom, double chance);
double chi_squared_bound(double freedom, double chance);

/// Of the values' distances from their mean.
double sum_of_squares(const std::vector<double>& values);
std::vector<double> logarithms(std::vector<double> seconds);

}  // namespace stackshot
