# Fits susieR or cv.glmnet for selection_peers.py. Each line of input is "METHOD FILE N P CAP", where
# FILE holds y and then X as doubles. Each line of output is the seconds taken, then the method's
# results.
suppressMessages({
  library(susieR)
  library(glmnet)
})

timed <- function(job) {
  start <- Sys.time()
  value <- job()
  list(value = value, seconds = as.numeric(Sys.time() - start, units = "secs"))
}

# The results are the chosen columns and the inclusion probabilities.
by_susie <- function(X, y, cap) {
  fit <- timed(function() suppressWarnings(suppressMessages(susie(X, y, L = cap))))
  pip <- fit$value$pip
  chosen <- pip > 0.5
  for (set in fit$value$sets$cs) chosen[set[which.max(pip[set])]] <- TRUE
  c(fit$seconds, chosen, pip)
}

by_glmnet <- function(X, y, cap) {
  set.seed(0)
  fit <- timed(function() suppressWarnings(cv.glmnet(X, y, nfolds = 10, dfmax = cap)))
  c(fit$seconds, as.vector(coef(fit$value, s = "lambda.1se"))[-1] != 0)
}

# The results are the coefficients at lambda.1se and at lambda.min, each after its intercept.
by_binomial <- function(X, y, cap) {
  set.seed(0)
  fit <- timed(function() {
    suppressWarnings(cv.glmnet(X, y, family = "binomial", nfolds = 10, dfmax = cap))
  })
  c(fit$seconds, sapply(c("lambda.1se", "lambda.min"), function(s) as.vector(coef(fit$value, s))))
}

input <- file("stdin", "r")
while (length(line <- readLines(input, 1))) {
  words <- strsplit(line, " ")[[1]]
  sizes <- as.integer(words[3:5])
  data <- matrix(readBin(words[2], "double", sizes[1] * (sizes[2] + 1)), sizes[1])
  cat(get(paste0("by_", words[1]))(data[, -1], data[, 1], sizes[3]), "\n")
  flush(stdout())
}
