# The paper's discussion asks for a preconditioner that whitens like Puffer and is fast.
# Each effect is about eight standard errors, at every n.
title: "Can a preconditioner be as good as Puffer, and fast?"
seed: 2011
replicates: 10
data:
  design:
    - {kind: factor, factors: 200, loading: 3, decay: 1.5, label: Fast decay}
    - {kind: factor, factors: 200, loading: 3, decay: 0.5, label: Slow decay}
  signal: {kind: constant, s: 20, signs: mixed, positions: random}
  together:
    - {n: 500, p: 1500, signal.value: 0.36}
    - {n: 4000, p: 12000, signal.value: 0.13}
methods:
  none: {label: No preconditioning}
  puffer: {label: Puffer, preconditioner: puffer}
  sketched: {label: Sketched, preconditioner: {kind: sketched, rank: [10, 40, 100, 200]}}
  unscaled: {label: "Sketch of rank 40, columns not scaled", preconditioner: sketched, standardize: false}
selector: {kind: fixed_size, size: 20}
metrics: [false_negatives, seconds]
plot:
  kind: tradeoff
  x: seconds
  y: false_negatives
  along: rank
  xscale: log
  rows: design
  columns: n
  labels: {false_negatives: Missed among the first 20}
claims:
  - {statement: "Where the spectrum decays fast, a sketch of rank 40 misses under one variable more than Puffer.",
     metric: false_negatives, method: sketched, below: puffer, by: -1,
     where: {design: Fast decay, rank: 40}, over: average,
     not_reproduced: "Standardising leaves the columns very unequal once the factors are removed, and Puffer partly evens them out again."}
  - {statement: It does if the columns are not standardised., metric: false_negatives,
     method: unscaled, below: puffer, by: -1, where: {design: Fast decay}, over: average}
  - {statement: "Where it decays slowly, that sketch misses more than Puffer.", metric: false_negatives,
     method: sketched, above: puffer, where: {design: Slow decay, rank: 40}, over: average}
  - {statement: A sketch as large as the number of factors then catches up., metric: false_negatives,
     method: sketched, below: puffer, by: -1, where: {design: Slow decay, rank: 200}, over: average}
  - {statement: "At n = 4,000 every one of these sketches is faster than Puffer.", metric: seconds,
     method: sketched, below: puffer, where: {n: 4000}}
  - {statement: Every sketch misses fewer than no preconditioning., metric: false_negatives,
     method: sketched, below: none, over: average}
