apart <- dist(matrix(runif(2 * 2000), ncol = 2))
for (k in 1:8) {
  full <- as.matrix(apart)
  nearest <- order(full[k, ])[2]
}
