// A vectorised logistic regression. Two neighbouring lines use one operator at different costs.
data {
  int N;
  int J;
  int wide;
  int narrow;
  matrix[N, wide] W;
  matrix[N, narrow] Z;
  array[N] int group;
  array[N] int outcome;
}
parameters {
  vector[wide] beta;
  vector[narrow] gamma;
  vector[J] a;
  real<lower=0> tau;
}
model {
  vector[N] first;
  vector[N] second;
  vector[N] eta;
  profile("wide") {
    first = W * beta;
  }
  profile("narrow") {
    second = Z * gamma;
  }
  profile("sum") {
    eta = first + second + tau * a[group];
  }
  profile("likelihood") {
    outcome ~ bernoulli_logit(eta);
  }
#include parts/priors.stan
}
