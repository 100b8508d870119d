profile("priors") {
  beta ~ normal(0, 0.1);
  gamma ~ normal(0, 0.1);
  a ~ std_normal();
  tau ~ exponential(1);
}
