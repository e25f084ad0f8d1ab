"""What a replicate is: a design, a signal and noise, and the metrics that score a fit."""
