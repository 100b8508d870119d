# Stops at one place after another, with no source references. With "compiled", every function runs as bytecode.

compiled <- identical(commandArgs(trailingOnly = TRUE), "compiled")
invisible(compiler::enableJIT(if (compiled) 3 else 0))
built <- if (compiled) compiler::cmpfun else identity
dyn.load("./libbridge.so")
source(file.path("more", "helper.R"))

stay <- function() invisible(.C("await_line"))
percent <- built(function(x) {
  force(1)
  length(x) * 100
})
passing <- built(function(x) {
  percent(x)
})

places <- built(function(scale = stay()) { # @default
  text <- c('a # b', "c\"\n\u00e9", r"(})"); stay() # @after_strings
  passing( # @passing
    identity(stay()) # @argument
  )
  tryCatch({ # @try
    stay() -> kept # @block
  }, error = stop)
  table <- list()
  table$a[2] <- length(stay()) # @nested_assignment
  local({ # @local
    nothing <- NULL
    nothing <- stay() # @in_local
  })
  lapply(1, function(item) { # @lapply
    c(item, stay()) # @anonymous
  })
  helper(stay) # @helper
  scale
})

twin <- function() {
  c(stay()) # @first_twin
}
other_twin <- function() {
  c(stay()) # @second_twin
}

invisible(places()) # @places
invisible(other_twin()) # @twins
for (round in 1) {
  value <- round
  value <- stay() # @in_loop
}
stay() # @once
stay() # @again
