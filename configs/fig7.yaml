title: "Figure 7. Five preconditioners, very sparse and semi-sparse"
seed: 2015
replicates: 100                                    # paper, as is all of `data`
data:
  n: 300
  together:
    - {p: 10000, signal.s: 10}
    - {p: 500, signal.s: 50}
  design: {kind: equicorrelated, rho: [0, 0.01, 0.02, 0.03, 0.04, 0.05, 0.06, 0.07, 0.08, 0.09]}
  signal: {kind: constant, value: 10}
  noise: {kind: gaussian, sigma: 1}
methods:                                           # assumed: no intercept, no scaling
  none: &raw {label: No preconditioning, fit_intercept: false, standardize: false}
  puffer: {<<: *raw, label: Puffer, preconditioner: puffer}
  row_normalization: {<<: *raw, label: Row normalisation, preconditioner: row_normalization}
  correlation_sifting:
    <<: *raw
    label: Correlation sifting
    preconditioner: {kind: correlation_sifting, k: 1}
  latent_model:
    <<: *raw
    label: Latent model
    preconditioner: {kind: latent_model, q: {same_as: s}, k: 1}
metrics: [ic, support_recovery]
plot: {x: rho, rows: metric, columns: [p, s], lines: {ic: 1}}
claims:
  - {statement: "Very sparse: the plain IC is within 0.05 of 1 at rho 0.08 and 0.09.", section: "4.3",
     metric: ic, method: none, near: 1, within: 0.05, where: {p: 10000, rho: [0.08, 0.09]}}
  - {statement: "Very sparse: up to rho 0.07 it is still under 1.", section: "4.3",
     metric: ic, method: none, below: 1, where: {p: 10000, rho: {max: 0.07}}}
  - {statement: "Very sparse: Puffer and sifting find the support throughout.", section: "4.3",
     metric: support_recovery, method: [puffer, correlation_sifting], above: 0.9, where: {p: 10000}}
  - {statement: "Very sparse: the latent model does worse than nothing.", section: "4.3",
     metric: support_recovery, method: latent_model, below: none, where: {p: 10000}}
  - {statement: "Semi-sparse: Puffer finds the support more often than not.", section: "4.3",
     metric: support_recovery, method: puffer, above: 0.5, where: {p: 500}}
  - {statement: "Semi-sparse: the other four almost never do.", section: "4.3",
     metric: support_recovery, method: [none, row_normalization, correlation_sifting, latent_model],
     below: 0.1, where: {p: 500}}
