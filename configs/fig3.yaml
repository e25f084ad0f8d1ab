title: "Figure 3. Puffer keeps the average IC below one"
seed: 2015
replicates: 30                                     # assumed
data:
  n: 200                                           # paper
  p: 10000                                         # paper
  design: {kind: equicorrelated, rho: [0, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9]}
  signal: {kind: constant, s: 10}                  # paper; only the signs matter
methods:
  none: {label: No preconditioning, fit_intercept: false, standardize: false}
  puffer: {label: Puffer, preconditioner: puffer, fit_intercept: false, standardize: false}
metrics: [ic, corr_mean, corr_sd]
plot: {x: rho, xscale: linear, metrics: ic, points: true, band: sd, lines: {ic: 1}}
claims:
  - {statement: After Puffer the mean IC is under 1 at every correlation., section: "3.1",
     metric: ic, method: puffer, below: 1}
  - {statement: Without it the mean IC is over 1 from a correlation of 0.1., section: "3.1",
     metric: ic, method: none, above: 1, where: {rho: {min: 0.1}}}
  - {statement: At rho 0.9 the columns' correlations average 0.90., section: "3.1",
     metric: corr_mean, method: none, near: 0.9, within: 0.01, where: {rho: 0.9}}
  - {statement: Their standard deviation is 0.01., section: "3.1",
     metric: corr_sd, method: none, near: 0.01, within: 0.005, where: {rho: 0.9}}
  - {statement: After Puffer they average 0.005., section: "3.1",
     metric: corr_mean, method: puffer, near: 0.005, within: 0.0005, where: {rho: 0.9}}
  - {statement: Their standard deviation is then 0.07., section: "3.1",
     metric: corr_sd, method: puffer, near: 0.07, within: 0.005, where: {rho: 0.9}}
