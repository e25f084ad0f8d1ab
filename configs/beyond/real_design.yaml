title: "Signals planted in a real design"
seed: 1995
replicates: 100
data:
  # For your own data, replace the next line with:  design: {kind: file, path: data.csv, response: y}
  design: {kind: bundled, name: breast_cancer}
  signal: {kind: constant, s: 5, signs: mixed, positions: random}
  noise: {kind: gaussian, snr: [0.25, 1, 4, 16, 64, 256, 1024]}
methods:
  none: {label: No preconditioning}
  puffer: {label: Puffer, preconditioner: puffer}
  trim: {label: Trim, preconditioner: trim}
  auto: {label: Default estimator, kind: auto}
selector: ebic
metrics: [selection_errors, prediction_error]
plot: {x: snr, xscale: log}
claims:
  - {statement: With much noise Puffer makes more errors than nothing., metric: selection_errors,
     method: puffer, above: none, where: {snr: {max: 1}}}
  - {statement: With little noise it makes fewer., metric: selection_errors,
     method: puffer, below: none, where: {snr: {min: 256}}}
  - {statement: The default estimator makes fewer than nothing from a signal to noise of 4.,
     metric: selection_errors, method: auto, below: none, where: {snr: {min: 4}}}
