# The first argument names the function to run. A second says to keep the source from here on.

arguments <- commandArgs(trailingOnly = TRUE)
if (length(arguments) > 1) options(keep.source = TRUE)
dyn.load("./libbridge.so")

one_line <- function() { stats::optimize(function(x) .C("await_line"), 0:1) } # @one_line

guarded <- function() { # @guarded
  tryCatch({ # @try
    one_line() # @block
  }, error = stop)
}

untraceable <- function() {
  .C("spin_untraceably")
}

eval(call(arguments[1]))
