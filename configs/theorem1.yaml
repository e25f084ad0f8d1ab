title: "Theorem 1. Puffer is sign consistent where the Lasso is not"
seed: 2015
replicates: 1000
data:
  n: [10, 14, 20, 30, 50, 100, 300, 1000]
  design: {kind: gaussian, covariance: [[1, 0, 0.6], [0, 1, 0.6], [0.6, 0.6, 1]]}   # Figure 2's
  signal: {kind: fixed, beta: [1, 1, 0]}
  noise: {kind: gaussian, sigma: 0.2}              # at sigma 1 the bound is 0 until n is 2e10
methods:
  puffer:
    label: Puffer
    preconditioner: puffer
    selector: {kind: fixed_lambda, unit: theorem1} # Remark 2: lambda = sqrt(log n / n)
    fit_intercept: false
    standardize: false
  lasso: {label: Lasso, fit_intercept: false, standardize: false, metrics: sign_recovery}
metrics: [selected_signs, theorem1_bound]
plot:
  x: n
  overlay: true
  labels:
    y: P(true signs)
    selected_signs: at λ = √(log n / n)
    theorem1_bound: Theorem 1's bound
    sign_recovery: at its best λ
claims:
  - {statement: The signs are right at least as often as the bound says., section: "2.3",
     metric: selected_signs, method: puffer, above: "puffer:theorem1_bound", by: -0.005}
  - {statement: From n = 50 they are right over 99% of the time., section: "2.3",
     metric: selected_signs, method: puffer, above: 0.99, where: {n: {min: 50}}}
  - {statement: "More data does not save the plain Lasso: at its best lambda it stays near a half.",
     section: "2.2", metric: sign_recovery, method: lasso, near: 0.5, within: 0.1, where: {n: {min: 300}}}
