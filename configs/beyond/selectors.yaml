extends: fig4
title: "How few false positives are possible on Figure 4's data?"
replicates: 20
data:
  n: 250
  p: [256, 2048, 32768]
  design: {kind: equicorrelated, rho: [0.1, 0.5, 0.85]}
  signal: {kind: constant, s: 20, value: 3}
selector: ebic
methods:
  puffer: &puffer
    label: Puffer, OLS-BIC
    preconditioner: puffer
    selector: ols_bic
    fit_intercept: false
    standardize: false
  puffer_ebic: &ebic {<<: *puffer, label: "Puffer, extended BIC", selector: ebic}
  puffer_cv: {<<: *puffer, label: "Puffer, cross-validated refit", selector: {kind: cv, estimate: refit}}
  puffer_scad: {<<: *ebic, label: "Puffer SCAD, extended BIC", penalty: scad}
  puffer_mcp: {<<: *ebic, label: "Puffer MCP, extended BIC", penalty: mcp}
  adaptive: {label: "Adaptive Lasso, extended BIC", penalty: adaptive_lasso}
  auto: {label: Default estimator, kind: auto}
metrics: [false_negatives, false_positives]
plot: {x: p, xscale: log, rows: rho, columns: metric}
claims:
  - {statement: At the largest p Puffer with OLS-BIC admits about 10 false variables or more.,
     metric: false_positives, method: puffer, above: 9, where: {p: 32768}, over: average}
  - {statement: Extended BIC on the same path admits fewer., metric: false_positives,
     method: puffer_ebic, below: puffer, where: {p: 32768}, over: average}
  - {statement: The default estimator admits under half of one., metric: false_positives,
     method: auto, below: 0.5}
  - {statement: It does not pay for that in variables missed., metric: false_negatives,
     method: auto, below: 0.5}
  - {statement: The adaptive Lasso cannot recover what its first fit missed., metric: false_negatives,
     method: adaptive, above: 10, where: {p: 32768}}
