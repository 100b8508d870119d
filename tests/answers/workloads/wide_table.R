genes <- as.data.frame(matrix(runif(5 * 12000), nrow = 5))
genes[] <- lapply(genes, log)
