title: "Figure 1. GLS is a bad preconditioner for the Lasso"
seed: 2015
replicates: 50                                     # paper
data:
  n: 200                                           # paper
  p: 1000                                          # paper
  design: independent                              # assumed
  signal: {kind: constant, s: 10, value: 3}        # s from the paper; the value is assumed
  noise: {kind: heteroskedastic, sd: [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]}
methods:                                           # equation (3) as written: no intercept, no scaling
  lasso: {label: Lasso, fit_intercept: false, standardize: false}
  gls: {label: GLS + Lasso, preconditioner: gls, fit_intercept: false, standardize: false}
metrics: [support_recovery]
plot: {x: sd, labels: {sd: Standard deviation of the noise scales}}
claims:
  - statement: With equal noise scales, GLS changes nothing.
    section: "1.1"
    metric: support_recovery
    method: gls
    near: lasso
    within: 0.001
    where: {sd: 0}
    over: each_draw
  - statement: Once the scales vary widely, GLS finds the support less than a fifth of the time.
    section: "1.1"
    metric: support_recovery
    method: gls
    below: 0.2
    where: {sd: {min: 0.6}}
  - statement: The plain Lasso finds it more than 70% of the time throughout.
    section: "1.1"
    metric: support_recovery
    method: lasso
    above: 0.7
