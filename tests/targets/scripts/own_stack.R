# Goes down through every kind of frame, prints its calls as "NAME:LINE ...", each with the line that made the
# call, and stays in the C function that its first argument names. With "compiled", it runs as bytecode.

arguments <- commandArgs(trailingOnly = TRUE)
invisible(compiler::enableJIT(0))
dyn.load("./libbridge.so")

tell_stack <- function() {
  describe <- function(call) paste0(deparse(call[[1]])[1], ":", c(attr(call, "srcref"), 0)[1])
  cat(rev(vapply(sys.calls(), describe, "")), "\n")
  flush(stdout())
}

innermost <- function() {
  tell_stack(); .C(arguments[1])
}

descend <- function(depth) {
  if (depth > 0) {
    descend(depth - 1)
  } else {
    .Call("call_back_r", quote(innermost), environment()) # @into_c
  }
  NULL
}

fit <- function(model) {
  UseMethod("fit")
}

fit.mine <- function(model) {
  for (step in 1:2) {
    if (step == 2) {
      descend(2)
    }
  }
}

tools <- list(run = function(x) {
  model <- structure(list(), class = "mine")
  fit(model)
})

each <- function(x) {
  tools$run(x)
}

start <- function() {
  base::lapply(1, each)
}

if (arguments[2] == "compiled") {
  for (name in c("innermost", "descend", "fit.mine", "each", "start")) assign(name, compiler::cmpfun(get(name)))
}
start()
