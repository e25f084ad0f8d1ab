# After Wainwright (2009): without correlation, the Lasso's recovery rises around theta = 1.
title: "How far does preconditioning move the phase transition?"
seed: 2009
replicates: 100
data:
  together:
    - n: {theta: [0.25, 0.5, 0.75, 1, 1.25, 1.5, 2, 2.5, 3]}
      p: [128, 256, 512]
      signal.s: 8
      design.rho: [0, 0.5]
    - n: [40, 80, 120, 160, 200, 240]
      p: 512
      signal.s: [2, 4, 8, 12, 16]
      design.rho: 0.5
  design: equicorrelated
  signal: {kind: constant, value: 0.5, signs: mixed}
  noise: {kind: gaussian, sigma: 0.5}
methods:
  lasso: &raw {label: Lasso, fit_intercept: false, standardize: false}
  puffer: {<<: *raw, label: Puffer, preconditioner: puffer}
  trim: {<<: *raw, label: Trim, preconditioner: trim}
metrics: [sign_recovery]
plot:
  - {x: theta, xscale: linear, rows: rho, columns: p}
  - {kind: heatmap, title: "At p = 512 and ρ = 0.5", x: n, y: s, columns: method}
claims:
  - {statement: Without correlation the Lasso fails at theta 0.5., metric: sign_recovery,
     method: lasso, below: 0.2, where: {theta: 0.5, rho: 0}}
  - {statement: It succeeds by theta 2., metric: sign_recovery,
     method: lasso, above: 0.8, where: {theta: {min: 2}, rho: 0}}
  - {statement: With correlation Trim succeeds more often around the threshold.,
     metric: sign_recovery, method: trim, above: lasso,
     where: {theta: {min: 1, max: 2}, rho: 0.5}, over: average}
  - {statement: Puffer is worse than nothing where n comes near p., metric: sign_recovery,
     method: puffer, below: lasso, by: 0.3, where: {theta: 1.5, p: 128, rho: 0}}
