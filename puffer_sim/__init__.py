"""Preconditioning the Lasso for sign consistency (Jia and Rohe, 2015)."""

# Loaded on first use, so that the command line starts without NumPy.
lazy from puffer_sim.applied.estimator import PufferClassifier, PufferRegressor
lazy from puffer_sim.applied.studies import load_results, plot_study, run_study
lazy from puffer_sim.errors import InputError, PathError
lazy from puffer_sim.regression.api import fit_path, irrepresentable, precondition
lazy from puffer_sim.regression.default.method import Method
lazy from puffer_sim.regression.path.path import Model, Path
lazy from puffer_sim.regression.path.penalties import Penalty, Piece
lazy from puffer_sim.regression.precondition.preconditioners import Preconditioner
lazy from puffer_sim.regression.select.selectors import Selector
lazy from puffer_sim.simulation.designs import Design
lazy from puffer_sim.simulation.metrics import Metric
lazy from puffer_sim.simulation.noise import Noise, Response
lazy from puffer_sim.simulation.signals import Signal
lazy from puffer_sim.simulation.sources import Rows, Source

__version__ = "0.2.0"
__all__ = [
    "Design",
    "InputError",
    "Method",
    "Metric",
    "Model",
    "Noise",
    "Path",
    "PathError",
    "Penalty",
    "Piece",
    "Preconditioner",
    "PufferClassifier",
    "PufferRegressor",
    "Response",
    "Rows",
    "Selector",
    "Signal",
    "Source",
    "fit_path",
    "irrepresentable",
    "load_results",
    "plot_study",
    "precondition",
    "run_study",
]
