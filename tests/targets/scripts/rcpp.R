Rcpp::sourceCpp(code = "
#include <Rcpp.h>
// [[Rcpp::export]]
double harmonic(double count) {
  volatile double sum = 0;
  for (double k = 1; k < count; ++k) sum = sum + 1 / k;
  return sum;
}")
repeat_it <- function() for (i in 1:10) harmonic(5e7)
repeat_it()
