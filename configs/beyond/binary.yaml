# The paths are told that there are five variables, and the default estimator is not.
title: "Does preconditioning help logistic selection?"
seed: 2008
replicates: 40
data:
  n: 400
  p: 800
  signal: {kind: constant, s: 5, value: [0.75, 1.5, 3], positions: random}
  together:
    - {design: {kind: independent, label: Independent}, noise: logistic}
    - {design: {kind: equicorrelated, rho: 0.5, label: Equicorrelated}, noise: logistic}
    - {design: {kind: factor, label: Five factors}, noise: logistic}
    - {design: {kind: factor, label: Five confounders}, noise: {kind: logistic, strength: 2}}
methods:
  lasso: {label: Lasso, family: binomial}
  puffer: {label: Puffer, family: binomial, preconditioner: puffer}
  trim: {label: Trim, family: binomial, preconditioner: trim}
  auto: {label: Default estimator, family: binomial, kind: auto}
selector: {kind: fixed_size, size: 5}
metrics: [selection_errors, auc, deviance]
plot:
  x: value
  rows: metric
  columns: design
  metrics: [selection_errors, auc]
  labels: {value: Effect on the log odds}
claims:
  - {statement: Under confounding Puffer and Trim make fewer errors than the Lasso.,
     metric: selection_errors, method: [puffer, trim], below: lasso,
     where: {design: Five confounders}, over: average}
  - {statement: So they do on correlated columns with no confounding., metric: selection_errors,
     method: [puffer, trim], below: lasso, where: {design: [Equicorrelated, Five factors]}, over: average}
  - {statement: On independent columns they cost under half an error., metric: selection_errors,
     method: [puffer, trim], below: lasso, by: -0.5, where: {design: Independent}, over: average}
  - {statement: "Under confounding the Lasso's five columns rank fresh rows better, as proxies of the factors.",
     metric: auc, method: lasso, above: trim, where: {design: Five confounders}, over: average}
  - {statement: The default estimator has a lower deviance than any of the paths., metric: deviance,
     method: auto, below: [lasso, puffer, trim], over: average}
  - {statement: Under confounding it makes fewer errors than the Lasso., metric: selection_errors,
     method: auto, below: lasso, where: {design: Five confounders}}
