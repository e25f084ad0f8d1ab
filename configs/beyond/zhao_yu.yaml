# Zhao and Yu (2006): x3 = 2/3 x1 + 2/3 x2 + 1/3 e.
title: "Does Puffer repair Zhao and Yu's example?"
seed: 2006
replicates: 400
data:
  n: [30, 100, 1000, 10000]
  design:
    kind: gaussian
    covariance: [[1, 0, 0.666666666667], [0, 1, 0.666666666667], [0.666666666667, 0.666666666667, 1]]
  signal: {kind: fixed, beta: [[2, 3, 0], [-2, 3, 0]]}
methods:
  lasso: &lasso {label: Lasso, fit_intercept: false, standardize: false}
  puffer: &puffer {<<: *lasso, label: Puffer, preconditioner: puffer}
  lasso_path:
    <<: *lasso
    selector: &norms {kind: fixed_norm, norm: [0, 0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5]}
    metrics: &coefficients {kind: coefficient, j: [1, 2, 3]}
  puffer_path: {<<: *puffer, selector: *norms, metrics: *coefficients}
metrics: [ic, sign_recovery]
plot:
  - {x: n, rows: beta, columns: metric, methods: [lasso, puffer], lines: {ic: 1}}
  - title: Mean coefficient paths at n = 1000
    x: norm
    where: {n: 1000}
    methods: [lasso_path, puffer_path]
    rows: beta
    columns: method
    overlay: true
    labels: {norm: "|b|₁", y: Coefficient, coefficient_1: b₁, coefficient_2: b₂, coefficient_3: b₃}
claims:
  - {statement: "With beta (2, 3, 0) the IC is 4/3.", metric: ic, method: lasso,
     near: 1.3333, within: 0.02, where: {beta: "(2, 3, 0)", n: {min: 1000}}}
  - {statement: "No sample size then saves the Lasso: its chance stays near a half.",
     metric: sign_recovery, method: lasso, near: 0.5, within: 0.15, where: {beta: "(2, 3, 0)", n: {min: 1000}}}
  - {statement: "With beta (-2, 3, 0) the IC tends to 0.", metric: ic, method: lasso,
     below: 0.02, where: {beta: "(-2, 3, 0)", n: 10000}}
  - {statement: Puffer finds the signs for both., metric: sign_recovery, method: puffer,
     above: 0.9, where: {n: {min: 100}}}
