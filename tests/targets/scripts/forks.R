# Its children call deeper than it ever did.

spin <- function(seconds) {
  end <- proc.time()[[1]] + seconds
  while (proc.time()[[1]] < end) sum(sin(runif(20000))) # @spin
}
descend <- function(depth) if (depth == 0) spin(0.04) else descend(depth - 1)
work <- function(i) for (depth in c(0, 10, 40, 100)) descend(depth)
invisible(parallel::mclapply(1:6, work, mc.cores = 2, mc.preschedule = FALSE))
