functions {
#include slope.stanfunctions
} data {
  matrix[9, 9] W, Z;
} parameters {
  real mu;
} transformed parameters {
  real nu = exp(mu); // @transformed
} model {
  matrix[9, 9] fixed = W * Z; // @data
  matrix[9, 9] wide = W * mu; // @wide
  matrix[9, 9] narrow = Z * mu; // @narrow
  for (n in 1:50) {
    real first = exp(mu) + 1; // @first
    real second = log(mu) + 1; // @second
  }
  array[1] vector[1] state = ode_rk45(slope, [1]', 0, {1}, mu); // @solve
  target += sum(wide); // @unseen
} generated quantities {
  matrix[9, 9] again = W * Z; // @generated
}
