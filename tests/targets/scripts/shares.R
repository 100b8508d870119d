# Takes turns at three kinds of work. Once a file named "tell" appears, it removes that and prints the seconds that
# each has taken since the last time.

fibonacci <- function(n) if (n < 2) n else fibonacci(n - 1) + fibonacci(n - 2)
now <- function() unclass(Sys.time())

work <- function() {
  spent <- c(0, 0, 0)
  numbers <- runif(50000)
  cat("ready\n")
  repeat {
    flush(stdout())
    start <- now()
    fibonacci(18) # @first
    second <- now()
    for (i in 1:200000) total <- i * 2 # @second
    third <- now()
    sort(numbers) # @third
    spent <- spent + diff(c(start, second, third, now()))
    if (file.exists("tell")) {
      unlink("tell")
      cat(spent, "\n")
      spent <- c(0, 0, 0)
    }
  }
}
work()
