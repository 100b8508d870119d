# Keeps the steps of a random walk in a data frame.
walk <- data.frame(step = 0, position = 0)
position <- 0
for (step in 1:5000) {
  position <- position + rnorm(1)
  walk <- rbind(walk, list(step, position))
}
print(nrow(walk))
