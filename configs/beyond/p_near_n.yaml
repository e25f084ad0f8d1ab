title: "The failure at p near n, and what mends it"
seed: 2015
replicates: 100
data:
  n: 150
  p: [50, 100, 130, 145, 150, 155, 175, 225, 300, 600]
  design: {kind: equicorrelated, rho: [0.1, 0.7]}
  signal: {kind: constant, s: 10, value: 1.5}
methods:
  none: {label: No preconditioning}
  puffer: {label: Puffer, preconditioner: puffer}
  hard: {label: Hard threshold, preconditioner: hard}
  bounded: {label: Bounded, preconditioner: bounded}
  trim: {label: Trim, preconditioner: trim}
  ridge: {label: Ridge, preconditioner: ridge}
metrics: [support_recovery, ic, noise_inflation]
plot:
  x: p
  xscale: log
  rows: rho
  columns: metric
  yscale: log
  lines: {ic: 1}
  metrics: [support_recovery, noise_inflation]
claims:
  - {statement: Puffer fails at p = n., metric: support_recovery, method: puffer,
     below: 0.2, where: {p: 150}}
  - {statement: "With weak correlation it is then far worse than nothing.",
     metric: support_recovery, method: puffer, below: none, by: 0.3, where: {p: 150, rho: 0.1}}
  - {statement: "Bounded, trim and ridge do not fail there.", metric: support_recovery,
     method: [bounded, trim, ridge], above: 0.8, where: {p: {min: 130, max: 175}}}
  - {statement: With strong correlation all four mended forms beat nothing at every p.,
     metric: support_recovery, method: [hard, bounded, trim, ridge], above: none, where: {rho: 0.7}}
