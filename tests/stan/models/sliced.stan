// User functions under reduce_sum. Each slice has a tape and a reverse pass of its own, on any thread.
functions {
  real curve(real x, real b, real c) {
    return b * x + c * x * x + 0.1 * tanh(b * x) + 0.01 * b * c * x;
  }
  real part(array[] real y, int first, int last, matrix X, vector x, vector beta, real b, real c, real sigma) {
    int length = last - first + 1;
    vector[length] mu = rep_vector(0, length);
    real total;
    profile("products") {
      for (n in 1:length)
        for (k in 1:cols(X))
          mu[n] += X[first + n - 1, k] * beta[k];
    }
    profile("curve") {
      for (n in 1:length)
        mu[n] += curve(x[first + n - 1], b, c);
    }
    profile("likelihood") {
      total = student_t_lpdf(y | 4, mu, sigma);
    }
    return total;
  }
}
data {
  int N;
  int K;
  matrix[N, K] X;
  vector[N] x;
  array[N] real y;
}
parameters {
  vector[K] beta;
  real b;
  real c;
  real<lower=0> sigma;
}
model {
  target += reduce_sum(part, y, 250, X, x, beta, b, c, sigma);
  beta ~ std_normal();
  b ~ std_normal();
  c ~ std_normal();
  sigma ~ exponential(1);
}
