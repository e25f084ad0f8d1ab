# After Cevid, Buhlmann and Meinshausen (2020), "Spectral deconfounding via perturbed sparse linear
# models": X = H G + E and y = X beta + H d + e. The data are transformed once, and then folded.
title: "Spectral deconfounding"
seed: 2020
replicates: 100
data:
  n: 200
  p: [100, 200, 300, 600, 1200]
  design: {kind: factor, factors: 6}
  signal: {kind: constant, s: 5, value: 1}
  noise: {kind: confounded, strength: [0, 1]}
methods:
  none: {label: Lasso}
  trim: {label: Trim, preconditioner: trim}
  lava: {label: Lava, preconditioner: {kind: ridge, tau: 1, unit: median}}
  puffer: {label: Puffer, preconditioner: puffer}
  pca: {label: "PCA, told the number of factors", preconditioner: {kind: correlation_sifting, k: 6}}
selector: {kind: cv, folds: 10, one_se: false, precondition: once}
metrics: [l1_error, l2_error, model_size]
plot:
  x: p
  xscale: log
  yscale: log
  rows: strength
  columns: metric
  labels: {strength: Confounding}
claims:
  - {statement: Under confounding Trim and Lava have a smaller l1 error than the plain Lasso.,
     metric: l1_error, method: [trim, lava], below: none, where: {strength: 1}}
  - {statement: So has Puffer when p is well above n., metric: l1_error, method: puffer,
     below: none, where: {strength: 1, p: {min: 600}}}
  - {statement: At p = n Puffer is far worse than Trim., metric: l1_error, method: puffer,
     above: trim, by: 1, where: {p: 200}}
  - {statement: Trim comes within 0.25 of PCA with the true number of factors., metric: l1_error,
     method: trim, near: pca, within: 0.25, where: {strength: 1}, over: average,
     not_reproduced: "Trim does far better. Folding rows from which six directions were removed tunes PCA to too small a lambda."}
  - {statement: Without confounding Trim adds under 0.25 to the l1 error., metric: l1_error,
     method: trim, below: none, by: -0.25, where: {strength: 0}, over: average}
