// An epidemic, whose solver runs reverse passes of its own inside the forward pass.
functions {
#include parts/epidemic.stanfunctions
}
data {
  int N;
  int T;
  vector[N] x;
  vector[N] y;
  array[T] real times;
  vector[T] infected;
}
parameters {
  real a;
  real b;
  real<lower=0> sigma;
  real<lower=0, upper=3> beta;
  real<lower=0, upper=1> gamma;
}
model {
  array[T] vector[3] state;
  vector[N] mu;
  profile("solve") {
    state = ode_rk45(epidemic, [0.99, 0.01, 0]', 0, times, beta, gamma);
  }
  profile("trend") {
    for (n in 1:N)
      mu[n] = a + b * exp(0.1 * a * x[n]);
  }
  profile("likelihood") {
    y ~ student_t(4, mu, sigma);
  }
  infected ~ normal(to_vector(state[:, 2]), 0.05);
  a ~ std_normal();
  b ~ std_normal();
  sigma ~ exponential(1);
}
