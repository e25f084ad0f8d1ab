# To select, each path is told that there are five variables. To predict, it is tuned on 400 more
# rows. The default estimator has neither advantage.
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
  tuned_lasso: &tuned {label: Tuned Lasso, family: binomial, selector: validation, metrics: [deviance, auc]}
  tuned_trim: {<<: *tuned, label: Tuned Trim, preconditioner: trim}
  auto: {label: Default estimator, family: binomial, kind: auto, metrics: [selection_errors, deviance, auc]}
selector: {kind: fixed_size, size: 5}
metrics: [selection_errors]
plot:
  x: value
  rows: metric
  columns: design
  metrics: [selection_errors, deviance]
  labels: {value: Effect on the log odds}
claims:
  - {statement: Under confounding Puffer and Trim make fewer errors than the Lasso.,
     metric: selection_errors, method: [puffer, trim], below: lasso,
     where: {design: Five confounders}, over: average}
  - {statement: So they do on correlated columns with no confounding., metric: selection_errors,
     method: [puffer, trim], below: lasso, where: {design: [Equicorrelated, Five factors]}, over: average}
  - {statement: On independent columns they cost under half an error., metric: selection_errors,
     method: [puffer, trim], below: lasso, by: -0.5, where: {design: Independent}, over: average}
  - {statement: "Under confounding the Lasso ranks fresh rows better, since it keeps proxies of the factors.",
     metric: auc, method: tuned_lasso, above: tuned_trim, where: {design: Five confounders}, over: average}
  - {statement: The default estimator has a lower deviance than either tuned path., metric: deviance,
     method: auto, below: [tuned_lasso, tuned_trim], over: average}
  - {statement: Under confounding it makes fewer errors than the Lasso., metric: selection_errors,
     method: auto, below: lasso, where: {design: Five confounders}}
