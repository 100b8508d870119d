dyn.load("./libbridge.so")
fit <- function(path, rate, count, flag, nothing, absent, numbers, range, grid, table, items, later, step, ...) {
  list(path, rate, count, flag, nothing, absent, numbers, range, grid, table, items)
  for (step in 7:7) .C("await_line")
}
compiler::cmpfun(fit)("rates.csv", 0.25, 3L, TRUE, NULL, NA_character_, runif(10), 1:1000, matrix(0, 2, 3),
                      data.frame(a = 1:5, b = 0), list(1, 2), runif(1), 0)
