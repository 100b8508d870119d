installed <- package_version(paste(1:5000 %% 7, 1:5000 %% 23, 1:5000 %% 11, sep = "."))
for (minor in 1:20) {
  recent <- sum(installed >= paste0("3.", minor))
}
