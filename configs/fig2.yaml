title: "Figure 2. Puffer turns the loss ellipsoid into a sphere"
seed: 2015
replicates: 1
data:
  n: 10000                                         # paper, as are the covariance and beta
  design: {kind: gaussian, covariance: [[1, 0, 0.6], [0, 1, 0.6], [0.6, 0.6, 1]]}
  signal: {kind: fixed, beta: [1, 1, 0]}
  noise: {kind: gaussian, sigma: 0.01}             # assumed: the paper says "very small"
methods:
  none: {label: No preconditioning, fit_intercept: false, standardize: false}
  puffer: {label: Puffer, preconditioner: puffer, fit_intercept: false, standardize: false}
selector: {kind: fixed_norm, norm: 1}              # assumed: the radius of the l1 ball
metrics:
  - ic
  - {kind: coefficient, j: [1, 2, 3]}
  - {kind: gram, i: [1, 2, 3], j: [0, 1, 2, 3]}
plot: {kind: geometry}
claims:
  - {statement: Before preconditioning the IC is about 1.2., section: "2.2",
     metric: ic, method: none, near: 1.2, within: 0.05, over: each_draw}
  - {statement: After it the IC is 0., section: "2.2",
     metric: ic, method: puffer, near: 0, within: 1e-9, over: each_draw}
  - {statement: The plain Lasso leaves the true plane., section: "2.2",
     metric: coefficient_3, method: none, above: 0, over: each_draw}
  - {statement: The Puffer Lasso stays in it., section: "2.2",
     metric: coefficient_3, method: puffer, near: 0, within: 1e-12, over: each_draw}
