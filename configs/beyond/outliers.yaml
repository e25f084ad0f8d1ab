# A share of the responses are gross errors. Methods that state no doubt are scored as if certain.
title: "Outliers, and how honest the stated doubt is"
seed: 2021
replicates: 100
data:
  n: 150
  p: 500
  design: {kind: block, rho: 0.8, size: 10}
  signal: {kind: constant, s: 8, value: [0.8, 2], signs: mixed, positions: random}
  noise: {kind: outliers, share: [0, 0.02, 0.05, 0.1, 0.2, 0.3]}
methods:
  lasso: {label: "Lasso, extended BIC"}
  mcp: {label: "Trim MCP, extended BIC", preconditioner: trim, penalty: mcp}
  auto: {label: Default estimator, kind: auto}
selector: ebic
metrics: [selection_errors, brier_score, false_positives, expected_false_positives,
          interval_coverage, set_coverage]
plot:
  x: share
  rows: value
  columns: metric
  metrics: [selection_errors, interval_coverage, set_coverage]
  labels: {share: Share of gross errors, value: Effect}
claims:
  - {statement: "With 2% of gross errors, least-squares selection misses most of the eight variables.",
     metric: selection_errors, method: [lasso, mcp], above: 4, where: {share: 0.02, value: 0.8}}
  - {statement: "Up to 5%, the default estimator makes under one error when effects are strong.",
     metric: selection_errors, method: auto, below: 1, where: {share: {max: 0.05}, value: 2}}
  - {statement: "Up to 10%, its probabilities score better than either rival's choices.",
     metric: brier_score, method: auto, below: [lasso, mcp], where: {share: {min: 0.02, max: 0.1}}}
  - {statement: "Up to 10%, its credible sets cover at least 92%.", metric: set_coverage,
     method: auto, above: 0.92, where: {share: {max: 0.1}}, over: average}
  - {statement: So do its intervals., metric: interval_coverage,
     method: auto, above: 0.92, where: {share: {max: 0.1}}, over: average}
  - {statement: "With 30%, it too breaks down.", metric: selection_errors, method: auto, above: 4,
     where: {share: 0.3}}
