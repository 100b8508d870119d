# As handing.cpp, for R's ways to hand work over.

arguments <- commandArgs(trailingOnly = TRUE)
workers <- as.integer(arguments[2])
handed <- as.numeric(Sys.getenv("HANDED"))
now <- function() as.numeric(Sys.time())

work <- function(end) {
  while (now() < end) sum(sqrt(1:2000))
}

by_system2 <- function() {
  script <- paste0(strrep(paste(Sys.getenv("SOLVER"), paste0("+", handed), "& "), workers), "wait")
  system2("sh", c("-c", shQuote(script)), stdout = TRUE)
}

by_mclapply <- function() parallel::mclapply(rep(now() + handed, workers), work, mc.cores = workers)

if (arguments[1] == "cluster") cluster <- parallel::makeCluster(workers)
if (arguments[1] == "cluster") parallel::clusterExport(cluster, "now")
by_cluster <- function() parallel::parLapply(cluster, rep(now() + handed, workers), work)

main <- function(call) {
  began <- now()
  if (!"serial" %in% arguments) work(began + handed / 2)  # @serial
  middle <- now()
  if (!"calling" %in% arguments) call()  # @calling
  cat(sprintf("%f %f %f\n", began, middle - began, now() - middle))
}

invisible(loadNamespace("parallel"))
invisible(compiler::enableJIT(0))
main(get(paste0("by_", arguments[1])))
if (arguments[1] == "cluster") parallel::stopCluster(cluster)
