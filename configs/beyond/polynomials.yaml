# After Rauhut and Ward: a function with six Legendre terms of degree below 300, seen at n points.
title: "Sparse Legendre expansions"
seed: 2011
replicates: 200
data:
  n: [30, 45, 60, 80, 100, 140]
  p: 300
  design: {kind: legendre, points: [chebyshev, uniform]}
  signal: {kind: constant, s: 6, signs: mixed, positions: random}
  noise: {kind: gaussian, sigma: [0.01, 0.5]}
methods:
  none: &raw {label: No preconditioning, fit_intercept: false, standardize: false}
  diagonal: {<<: *raw, label: Rauhut and Ward's diagonal, preconditioner: rauhut_ward}
  puffer: {<<: *raw, label: Puffer, preconditioner: puffer}
metrics: [sign_recovery]
plot: {x: n, rows: sigma, columns: points}
claims:
  - {statement: At Chebyshev points the diagonal preconditioner finds the terms more often than none.,
     metric: sign_recovery, method: diagonal, above: none, where: {points: chebyshev}, over: average}
  - {statement: With little noise Puffer finds them more often still., metric: sign_recovery,
     method: puffer, above: diagonal, where: {sigma: 0.01}, over: average,
     not_reproduced: "With many points some lie very close together, and Puffer magnifies the noise between them."}
  - {statement: With little noise and at most 60 points it does., metric: sign_recovery,
     method: puffer, above: diagonal, where: {sigma: 0.01, n: {max: 60}}, over: average}
  - {statement: "With more noise and many points, Puffer falls behind the diagonal.", metric: sign_recovery,
     method: puffer, below: diagonal, where: {sigma: 0.5, n: {min: 100}}, over: average}
