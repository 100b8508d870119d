// Counts at sites on a line, with a smooth spatial effect of known range.
data {
  int<lower=1> N;
  int<lower=1> K;
  array[N] real position;
  matrix[N, K] X;
  array[N] int<lower=0> y;
  real<lower=0> range;
}
parameters {
  vector[K] beta;
  real<lower=0> sigma;
  vector[N] z;
}
model {
  matrix[N, N] C = add_diag(gp_matern32_cov(position, 1.0, range), 1e-6);
  matrix[N, N] L = cholesky_decompose(C);
  vector[N] effect = sigma * (L * z);
  beta ~ normal(0, 1);
  sigma ~ normal(0, 1);
  z ~ std_normal();
  y ~ poisson_log(X * beta + effect);
}
