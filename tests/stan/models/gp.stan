// A latent Gaussian process.
data {
  int M;
  array[M] real position;
  array[M] int count;
}
parameters {
  real<lower=0> range;
  real<lower=0> scale;
  vector[M] z;
}
model {
  matrix[M, M] C;
  matrix[M, M] L;
  vector[M] f;
  profile("covariance") {
    C = gp_exp_quad_cov(position, scale, range);
  }
  profile("jitter") {
    C = add_diag(C, 0.01);
  }
  profile("factor") {
    L = cholesky_decompose(C);
  }
  profile("effect") {
    f = L * z;
  }
  range ~ inv_gamma(5, 5);
  scale ~ std_normal();
  z ~ std_normal();
  count ~ poisson_log(f);
}
