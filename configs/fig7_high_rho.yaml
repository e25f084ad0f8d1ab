# The range that section 4.3 describes as "not shown".
extends: fig7
title: "Figure 7's very sparse case, up to a correlation of 0.95"
replicates: 50                                     # assumed
data:
  n: 300
  p: 10000
  design: {kind: equicorrelated, rho: [0.1, 0.3, 0.5, 0.7, 0.95]}
  signal: {kind: constant, s: 10, value: 10}
plot: {x: rho, lines: {ic: 1}}
claims:
  - {statement: The IC of Puffer and of sifting does not depend on rho., section: "4.3",
     metric: ic, method: [puffer, correlation_sifting], near: 0.73, within: 0.07}
  - {statement: Both find the support all the way to rho 0.95., section: "4.3",
     metric: support_recovery, method: [puffer, correlation_sifting], above: 0.8}
  - {statement: The plain IC is over 1 from rho 0.3., section: "4.3",
     metric: ic, method: none, above: 1, where: {rho: {min: 0.3}}}
