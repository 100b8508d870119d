// A hierarchical likelihood in loops. Several lines use the same scalar operators.
data {
  int N;
  int K;
  int J;
  matrix[N, K] X;
  vector[N] x;
  array[N] int group;
  vector[N] y;
} parameters {
  vector[K] beta;
  vector[J] a;
  real b;
  real c;
  real<lower=0> sigma;
} model {
  vector[N] mu = rep_vector(0, N);
  vector[N] bend;
  profile("products") {
    for (n in 1:N)
      for (k in 1:K)
        mu[n] += X[n, k] * beta[k];
  }
  profile("bend") {
    for (n in 1:N)
      bend[n] = c * x[n] + b * x[n] * x[n] + c * b * 0.01 * x[n] + inv_logit(b * x[n]) * 0.1;
  }
  profile("likelihood") {
    for (n in 1:N) {
      real centre = a[group[n]] + mu[n] + bend[n];
      real spread = sigma * exp(0.1 * c * x[n]);
      y[n] ~ normal(centre, spread);
    }
  }
  a ~ std_normal();
  beta ~ std_normal();
  b ~ std_normal();
  c ~ std_normal();
  sigma ~ exponential(1);
} generated quantities {
  vector[N] y_new;
  profile("predictions") {
    for (n in 1:N)
      y_new[n] = normal_rng(a[group[n]] + X[n] * beta, sigma);
  }
}
