title: "Where Puffer helps and where it hurts"
seed: 2017
replicates: 50
data:
  n: 150
  p: 300
  design:
    - independent
    - {kind: autoregressive, rho: 0.8}
    - {kind: block, rho: 0.7, size: 15}
    - {kind: factor, factors: 5}
    - {kind: heavy_tailed, rho: 0.5, df: 3}
  signal: {kind: constant, s: 8, signs: mixed, positions: random}
  noise: {kind: gaussian, snr: [0.05, 0.25, 1, 2.5, 6, 20, 100]}
methods:
  none: {label: No preconditioning}
  puffer: {label: Puffer, preconditioner: puffer}
  trim: {label: Trim, preconditioner: trim}
  auto: {label: Default estimator, kind: auto}
selector: ebic
metrics: [selection_errors, prediction_error]
plot: {x: snr, xscale: log, rows: design, columns: metric}
claims:
  - {statement: On independent columns Puffer makes more errors than nothing at middling noise.,
     metric: selection_errors, method: puffer, above: none,
     where: {design: independent, snr: [1, 2.5]}, over: average}
  - {statement: On autoregressive and block designs it predicts worse there., metric: prediction_error,
     method: puffer, above: none, where: {design: [autoregressive, block], snr: [1, 2.5]}, over: average}
  - {statement: With hidden factors and little noise it makes fewer errors., metric: selection_errors,
     method: [puffer, trim], below: none, by: 2, where: {design: factor, snr: {min: 20}}}
  - {statement: With little noise the default estimator makes under half an error on every design.,
     metric: selection_errors, method: auto, below: 0.5, where: {snr: 100}}
