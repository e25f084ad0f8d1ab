title: "Figure 4. Variables missed and admitted as p grows"
seed: 2015
replicates: 10                                     # paper, as is all of `data`
data:
  n: 250
  p: [32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768]
  design: {kind: equicorrelated, rho: [0.1, 0.5, 0.85]}
  signal: {kind: constant, s: 20, value: 3}
  noise: {kind: gaussian, sigma: 1}
methods:
  # Assumed: Puffer as in Theorem 1; the rivals with their R packages' defaults; a mix of 0.5.
  puffer: {label: Puffer, preconditioner: puffer, fit_intercept: false, standardize: false}
  lasso: {label: Lasso, penalty: lasso}
  enet: {label: Elastic net, penalty: {kind: enet, l1_ratio: 0.5, refine: false, stop_early: true}}
  scad: {label: SCAD, penalty: scad}
  mcp: {label: MC+, penalty: mcp}
selector: {kind: ols_bic, max_features: 40}        # paper
metrics: [false_negatives, false_positives, l2_error]   # Figure 5 draws the last
plot:
  x: p
  xscale: log
  rows: rho
  columns: metric
  metrics: [false_negatives, false_positives]
  lines: {false_negatives: 20, false_positives: 20}
claims:
  - statement: At large p and rho 0.5 or 0.85, Puffer misses fewer variables than every rival.
    section: "4.1"
    metric: false_negatives
    method: puffer
    below: [lasso, enet, scad, mcp]
    where: {p: {min: 16384}, rho: [0.5, 0.85]}
    over: average
  - statement: At large p and rho 0.1 it misses fewer than the Lasso, the elastic net and SCAD.
    section: "4.1"
    metric: false_negatives
    method: puffer
    below: [lasso, enet, scad]
    where: {p: {min: 4096}, rho: 0.1}
  - statement: At large p it also admits fewer false variables than those three.
    section: "4.1"
    metric: false_positives
    method: puffer
    below: [lasso, enet, scad]
    where: {p: {min: 4096}}
    over: average
  - statement: At rho 0.5 and 0.85 and the largest p, every rival misses over half of the 20.
    section: "4.1"
    metric: false_negatives
    method: [lasso, enet, scad, mcp]
    above: 10
    where: {p: 32768, rho: [0.5, 0.85]}
    over: average
  - statement: At p near n and rho 0.85, Puffer admits more false variables than MC+.
    section: "4.1"
    metric: false_positives
    method: puffer
    above: mcp
    where: {p: 256, rho: 0.85}
