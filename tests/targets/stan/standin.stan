functions {
  real slow(real x) {
    return exp(x); // @function
  }
}
parameters {
  real mu;
}
transformed parameters {
  real nu = mu * 2; // @transformed
}
model {
  mu ~ normal(slow(nu), 1); // @model
}
