# Each cause in a function shows_NAME, and something like it that is innocent in misses_NAME.
row <- data.frame(a = 1, b = 2)

shows_rbind <- function() {
  grown <- row
  for (i in 1:200) {
    grown <- rbind(grown, row) # @rbind
  }
}
misses_rbind <- function() {
  pieces <- rep(list(row), 500)
  joined <- do.call(rbind, pieces)
}

shows_vector <- function() {
  grown <- numeric(20000)
  for (i in 1:1000) {
    grown <- c(grown, i) # @vector
  }
}
misses_vector <- function() {
  for (i in 1:100000) {
    pair <- c(i, 1)
  }
}

shows_cell <- function() {
  table <- data.frame(a = numeric(500))
  for (i in 1:500) {
    table[i, "a"] <- i
  }
}
misses_cell <- function() {
  column <- numeric(100000)
  for (i in 1:100000) {
    column[i] <- i
  }
}

shows_collector <- function() {
  gc() # @collector
}
misses_collector <- function() {
  total <- 0
  for (i in 1:200000) total <- total + i
}

# Each sample's stop counts as a voluntary switch.
stops <- function() as.numeric(sub("\\D+", "", grep("^voluntary", readLines("/proc/self/status"), value = TRUE)))
until <- function() c(stops() + 60, proc.time()[[1]] + 2.5)
more <- function(end) stops() < end[1] && proc.time()[[1]] < end[2]
end <- until(); while (more(end)) shows_rbind()
end <- until(); while (more(end)) misses_rbind()
end <- until(); while (more(end)) shows_vector()
end <- until(); while (more(end)) misses_vector()
end <- until(); while (more(end)) shows_cell()
end <- until(); while (more(end)) misses_cell()
end <- until(); while (more(end)) shows_collector()
end <- until(); while (more(end)) misses_collector()
