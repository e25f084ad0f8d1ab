# Theorems 2 and 3 need n > 400 (s + 1)^2 and p > 9 n. Here that is n > 14,400, and their bounds are
# vacuous well past it, so this study shows the behaviour that they describe, not the bounds.
title: "Theorems 2 and 3. Designs with uniformly distributed singular vectors"
seed: 2015
replicates: 50
data:
  n: 150
  p: 1500
  design:
    - independent                                  # Proposition 1
    - {kind: rotated_gaussian, condition: 1e12}    # Proposition 2
    - {kind: haar, condition: 1e4}                 # singular values from sqrt(p) down to 1e-4 of it
  signal: {kind: constant, s: 5, value: 300}
methods:
  none: &raw {label: No preconditioning, fit_intercept: false, standardize: false}
  puffer: {<<: *raw, label: Puffer, preconditioner: puffer}
  hard:
    <<: *raw
    label: Hard threshold
    preconditioner: {kind: hard, unit: sqrt_p, tau: [0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3]}
metrics: [ic, sign_recovery]
plot:
  x: tau
  xscale: log
  rows: metric
  columns: design
  lines: {ic: 1}
  labels:
    tau: τ / √p
    independent: Independent entries
    rotated_gaussian: Randomly rotated covariance
    haar: Haar, condition number 10,000
claims:
  - {statement: "Puffer's IC is the same whatever the spectrum, as the propositions imply.",
     section: "3.2", metric: ic, method: puffer, near: 0.64, within: 0.05}
  - {statement: "It is under Theorem 2's 4/5 on average, even at this size.", section: "3.2",
     metric: ic, method: puffer, below: 0.8}
  - {statement: On the ill-conditioned design the plain IC is over 1., section: "3.2",
     metric: ic, method: none, above: 1, where: {design: haar}}
  - {statement: There a moderate threshold finds the signs more often than Puffer or nothing.,
     section: "3.3", metric: sign_recovery, method: hard, above: [puffer, none],
     where: {design: haar, tau: 0.01}}
  - {statement: Too high a threshold leaves too few directions and the IC passes 1., section: "3.3",
     metric: ic, method: hard, above: 1, where: {design: haar, tau: 0.3}}
