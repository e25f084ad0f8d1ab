# Fits the peers that are in R. Each line of input is "METHOD FILE N P SETTING...", where FILE holds
# y and then X as doubles. Each line of output is the seconds taken, and then the method's results.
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

# The settings are the Lasso's share of the penalty, the tolerance and then the lambdas. The results
# are the number of lambdas reached, the places of the nonzero coefficients, counted through each
# lambda's intercept and columns in turn, and then their values.
path_of <- function(family) {
  function(X, y, settings) {
    job <- function() {
      control <- list(thresh = settings[2], maxit = 1e8)
      glmnet(
        X, y, family,
        alpha = settings[1], lambda = settings[-(1:2)], standardize = FALSE, control = control
      )
    }
    fit <- timed(job)
    seconds <- if (fit$seconds > 1) fit$seconds else min(replicate(3, timed(job)$seconds))
    coefs <- as.matrix(coef(fit$value))
    c(seconds, ncol(coefs), which(coefs != 0), coefs[coefs != 0])
  }
}
by_gaussian_path <- path_of("gaussian")
by_binomial_path <- path_of("binomial")

# The results are the lambdas that glmnet chooses for itself.
by_own_lambdas <- function(X, y, mix) {
  c(0, glmnet(X, y, alpha = mix, standardize = FALSE)$lambda)
}

input <- file("stdin", "r")
while (length(line <- readLines(input, 1))) {
  words <- strsplit(line, " ")[[1]]
  sizes <- as.integer(words[3:4])
  data <- matrix(readBin(words[2], "double", sizes[1] * (sizes[2] + 1)), sizes[1])
  X <- data[, -1]
  results <- get(paste0("by_", words[1]))(X, data[, 1], as.numeric(words[-(1:4)]))
  cat(sprintf("%.15g", results), "\n")
  flush(stdout())
}
