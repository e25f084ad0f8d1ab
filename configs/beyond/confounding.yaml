# Hidden factors drive both: X = H G + E and y = X beta + H d + e.
title: "Hidden confounding"
seed: 2020
replicates: 100
data:
  n: 200
  p: [200, 600]
  design: {kind: factor, factors: 5}
  signal: {kind: constant, s: 5, value: 1, signs: mixed, positions: random}
  noise: {kind: confounded, strength: [0, 0.5, 1, 2, 4]}
methods:
  none: {label: No preconditioning}
  puffer: {label: Puffer, preconditioner: puffer}
  trim: {label: Trim, preconditioner: trim}
  ridge: {label: Ridge, preconditioner: ridge}
  correlation_sifting: {label: Sifting 5 (the true number), preconditioner: {kind: correlation_sifting, k: 5}}
  sifting_too_few: {label: Sifting 2, preconditioner: {kind: correlation_sifting, k: 2}}
  auto: {label: Default estimator, kind: auto}
selector: {kind: fixed_size, size: 5}
metrics: [support_recovery, selection_errors]
plot:
  x: strength
  rows: p
  columns: metric
  labels: {strength: Strength of the confounding}
claims:
  - {statement: With or without confounding the plain Lasso almost never finds the support.,
     metric: support_recovery, method: none, below: 0.15}
  - {statement: Trim and ridge nearly always do., metric: support_recovery,
     method: [trim, ridge], above: 0.8, where: {strength: {max: 2}}}
  - {statement: So does Puffer when p is well above n., metric: support_recovery,
     method: puffer, above: 0.8, where: {p: 600, strength: {max: 2}}}
  - {statement: Sifting too few factors is far worse than Trim., metric: support_recovery,
     method: sifting_too_few, below: trim, by: 0.4, where: {strength: {min: 2}}}
  - {statement: "The default estimator, not told how many variables there are, makes under half an error.",
     metric: selection_errors, method: auto, below: 0.5}
