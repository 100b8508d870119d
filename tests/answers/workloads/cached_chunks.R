setwd(tempdir())
total <- 0
knitr::opts_chunk$set(cache = TRUE, autodep = TRUE)
chunks <- sprintf("```{r step%d}\ntotal <- total + %d\n```\n", 1:50, 1:50)
report <- knitr::knit(text = chunks, quiet = TRUE)
