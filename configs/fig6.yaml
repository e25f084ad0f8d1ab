title: "Figure 6. A bounded preconditioner balances conditioning and noise"
seed: 2015
replicates: 50                                     # assumed
data:                                              # paper
  n: 200
  p: 1000
  design: {kind: gamma_rows, sd: [0.1, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 1.75, 2]}
  signal: {kind: constant, s: 10, value: 30}
  noise: {kind: gaussian, sigma: 1}
methods:
  none: {label: No preconditioning, fit_intercept: false, standardize: false}
  puffer: {label: Puffer, preconditioner: puffer, fit_intercept: false, standardize: false}
  bounded:
    label: Bounded Puffer
    preconditioner: {kind: bounded, tau: 0.05, unit: sqrt_p}   # paper
    fit_intercept: false
    standardize: false
metrics: [ic, snr, sign_recovery, support_recovery]
plot:
  x: sd
  xscale: linear
  rows: metric
  lines: {ic: 1}
  labels: {sd: Standard deviation of the row scales, snr: "Signal to noise, equation (9)"}
claims:
  - {statement: The plain IC passes 1 as the rows grow uneven., section: "4.2",
     metric: ic, method: none, above: 1, where: {sd: {min: 0.5}}}
  - {statement: "Puffer's signal to noise collapses: the noise ends up larger than the signal.",
     section: "4.2", metric: snr, method: puffer, below: 0, where: {sd: {min: 1.25}}}
  - {statement: The bounded form keeps the IC under 1., section: "4.2",
     metric: ic, method: bounded, below: 1, where: {sd: {max: 1.75}}}
  - {statement: With very uneven rows it finds the signs more often than either., section: "4.2",
     metric: sign_recovery, method: bounded, above: [none, puffer], where: {sd: {min: 1.25}}}
