# After the "high-10" setting of Hastie, Tibshirani and Tibshirani (2020), "Best subset, forward
# stepwise or Lasso?". Best subset itself needs a mixed-integer solver, and is left out.
title: "Lasso, relaxed Lasso or forward stepwise?"
seed: 2020
replicates: 50
data:
  n: 100
  p: 1000
  design: {kind: autoregressive, rho: [0, 0.35, 0.7]}
  signal: {kind: constant, s: 10, value: 1}
  noise: {kind: gaussian, population_snr: [0.05, 0.09, 0.14, 0.25, 0.42, 0.71, 1.22, 2.07, 3.52, 6]}
methods:
  lasso: {label: Lasso, fit_intercept: false}
  relaxed: {label: Relaxed Lasso, fit_intercept: false, selector: {kind: validation, estimate: relaxed}}
  stepwise: {label: Forward stepwise, fit_intercept: false, penalty: forward_stepwise}
  puffer: {label: Puffer Lasso, fit_intercept: false, preconditioner: puffer}
  trim: {label: Trim Lasso, fit_intercept: false, preconditioner: trim}
  auto: {label: Default estimator, fit_intercept: false, kind: auto}   # it sees no validation rows
selector: validation
metrics: [relative_test_error, pve, f_score, model_size, false_positives, tpr, fdr]
plot: {x: population_snr, rows: metric, columns: rho, metrics: [relative_test_error, f_score, model_size]}
claims:
  - {statement: With much noise the Lasso predicts better than forward stepwise.,
     metric: relative_test_error, method: lasso, below: stepwise,
     where: {population_snr: {max: 0.71}}, over: average}
  - {statement: With little noise forward stepwise predicts better than the Lasso.,
     metric: relative_test_error, method: stepwise, below: lasso,
     where: {population_snr: 6}, over: average}
  - {statement: Over the whole range the relaxed Lasso predicts better than either.,
     metric: relative_test_error, method: relaxed, below: [lasso, stepwise], over: average}
  - {statement: "Preconditioning costs accuracy here, where the true variables are adjacent.",
     metric: relative_test_error, method: [puffer, trim], above: lasso, where: {rho: 0.7}, over: average}
  - {statement: "With little noise and rho up to 0.35, the default estimator finds the variables better than the Lasso.",
     metric: f_score, method: auto, above: lasso, where: {population_snr: 6, rho: {max: 0.35}}}
  - {statement: "With little noise it predicts better, on average over the correlations.",
     metric: relative_test_error, method: auto, below: lasso, where: {population_snr: 6}, over: average}
  - {statement: But on correlated columns the relaxed Lasso predicts better than the default estimator.,
     metric: relative_test_error, method: relaxed, below: auto,
     where: {population_snr: {min: 0.71}, rho: {min: 0.35}}}
  - {statement: With much noise its test error is within 0.05 of the Lasso's.,
     metric: relative_test_error, method: auto, near: lasso, within: 0.05,
     where: {population_snr: {max: 0.25}}, over: average}
  - {statement: It admits under one false variable at every level of noise.,
     metric: false_positives, method: auto, below: 1}
