# Stays in one kind of work, which its argument names, that makes no call of an R function.

add_up <- function(x) {
  s <- 0
  i <- 1
  repeat { # @repeat
    s <- s + x[i] # @add
    if (i) # @if
      x[i] <- s - x[i] # @store
  }
  s
}

multiply <- function(a) {
  a + a
  repeat { # @again
    a %*% a # @multiply
  }
}

litter <- function() {
  repeat gc() # @collect
}

kind <- commandArgs(trailingOnly = TRUE)
invisible(compiler::enableJIT(0))
add_up <- compiler::cmpfun(add_up)
a <- matrix(0, 400, 400)
cat("ready\n")
flush(stdout())
switch(kind, compiled = add_up(0), builtin = multiply(a), collector = litter())
