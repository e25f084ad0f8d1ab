extends: fig4                                      # its settings, and its stored rows if there are any
title: "Figure 5. Estimation error as p grows"
plot:
  x: p
  xscale: log
  rows: rho
  metrics: l2_error
  lines: {l2_error: 13.416}                        # the error of beta = 0: 3 sqrt(20)
claims:
  - statement: At the largest p and rho 0.5 or 0.85, Puffer has less error than every rival.
    section: "4.1"
    metric: l2_error
    method: puffer
    below: [lasso, enet, scad, mcp]
    where: {p: 32768, rho: [0.5, 0.85]}
    over: average
  - statement: From p = 2048 it has less error than the Lasso and the elastic net, at every rho.
    section: "4.1"
    metric: l2_error
    method: puffer
    below: [lasso, enet]
    where: {p: {min: 2048}}
  - statement: At p near n, Puffer has more error than the plain Lasso.
    section: "4.1"
    metric: l2_error
    method: puffer
    above: lasso
    where: {p: 256}
    over: average
  - statement: Puffer has less error than every rival "across all rho".
    section: slides
    metric: l2_error
    method: puffer
    below: [lasso, enet, scad, mcp]
    not_reproduced: It fails at p near n, and at low rho MC+ has less error until p is very large.
