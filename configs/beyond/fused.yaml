# After Qian and Jia (2012), "On pattern recovery of the fused Lasso": a sequence with four jumps of 1.
title: "Finding the jumps of a sequence with the fused Lasso"
seed: 2012
replicates: 1000
data:
  n: 200
  p: 199
  design: steps
  signal:
    - {kind: constant, s: 4, positions: random, signs: same, label: Staircase}
    - {kind: constant, s: 4, positions: random, signs: alternating, label: Up and down}
  noise: {kind: gaussian, sigma: [0.01, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4]}
methods:
  none: {label: Fused Lasso, standardize: false}
  puffer: {label: After Puffer, standardize: false, preconditioner: puffer}
metrics: [sign_recovery]
plot: {x: sigma, columns: signal, labels: {sign_recovery: P(exactly the true jumps)}}
claims:
  - {statement: "The fused Lasso seldom finds a staircase, however small the noise.",
     metric: sign_recovery, method: none, below: 0.2, where: {signal: Staircase}}
  - {statement: After Puffer it nearly always does while the noise is at most a tenth of a jump.,
     metric: sign_recovery, method: puffer, above: 0.95, where: {sigma: {max: 0.1}}}
  - {statement: From three tenths on Puffer seldom does., metric: sign_recovery, method: puffer,
     below: 0.2, where: {sigma: {min: 0.3}}}
  - {statement: "With jumps up and down in turn and noise of 0.4, the plain fused Lasso does a little better.",
     metric: sign_recovery, method: none, above: puffer, where: {signal: Up and down, sigma: 0.4}}
