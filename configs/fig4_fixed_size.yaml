# Section 4.1 asks whether OLS-BIC favours Puffer. Here every method gets the true size instead.
extends: fig4
title: "Figure 4 again, with every model of size 20"
selector: {kind: fixed_size, size: 20}             # assumed: the paper's appendix is not at hand
metrics: [false_negatives]
plot: {x: p, xscale: log, columns: rho, lines: {false_negatives: 20}}
claims:
  - statement: At a fixed size too, Puffer misses fewer than every rival at large p and rho 0.5 or 0.85.
    section: "4.1"
    metric: false_negatives
    method: puffer
    below: [lasso, enet, scad, mcp]
    where: {p: {min: 16384}, rho: [0.5, 0.85]}
    over: average
  - statement: From p = 1024 it misses fewer than the Lasso and the elastic net, at every rho.
    section: "4.1"
    metric: false_negatives
    method: puffer
    below: [lasso, enet]
    where: {p: {min: 1024}}
