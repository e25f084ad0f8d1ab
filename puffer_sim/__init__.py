"""Preconditioning the Lasso for sign consistency (Jia and Rohe, 2015)."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

# Loaded on first use, so that the command line starts without NumPy.
_HOMES = {
    "fit_path": "regression.api",
    "precondition": "regression.api",
    "irrepresentable": "regression.api",
    "Path": "regression.path.path",
    "Model": "regression.path.path",
    "PufferRegressor": "applied.estimator",
    "PufferClassifier": "applied.estimator",
    "run_study": "applied.studies",
    "load_results": "applied.studies",
    "plot_study": "applied.studies",
    "Design": "simulation.designs",
    "Rows": "simulation.sources",
    "Source": "simulation.sources",
    "Response": "simulation.noise",
    "Signal": "simulation.signals",
    "Noise": "simulation.noise",
    "Metric": "simulation.metrics",
    "Preconditioner": "regression.precondition.preconditioners",
    "Penalty": "regression.path.penalties",
    "Piece": "regression.path.penalties",
    "Selector": "regression.select.selectors",
    "Method": "regression.default.method",  # by way of the last built-in kind, to register it
    "InputError": "errors",
    "PathError": "errors",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from puffer_sim.applied.estimator import PufferClassifier as PufferClassifier
    from puffer_sim.applied.estimator import PufferRegressor as PufferRegressor
    from puffer_sim.applied.studies import load_results as load_results
    from puffer_sim.applied.studies import plot_study as plot_study
    from puffer_sim.applied.studies import run_study as run_study
    from puffer_sim.errors import InputError as InputError
    from puffer_sim.errors import PathError as PathError
    from puffer_sim.regression.api import fit_path as fit_path
    from puffer_sim.regression.api import irrepresentable as irrepresentable
    from puffer_sim.regression.api import precondition as precondition
    from puffer_sim.regression.path.path import Model as Model
    from puffer_sim.regression.path.path import Path as Path
    from puffer_sim.regression.path.penalties import Penalty as Penalty
    from puffer_sim.regression.path.penalties import Piece as Piece
    from puffer_sim.regression.precondition.preconditioners import Preconditioner as Preconditioner
    from puffer_sim.regression.select.methods import Method as Method
    from puffer_sim.regression.select.selectors import Selector as Selector
    from puffer_sim.simulation.designs import Design as Design
    from puffer_sim.simulation.metrics import Metric as Metric
    from puffer_sim.simulation.noise import Noise as Noise
    from puffer_sim.simulation.noise import Response as Response
    from puffer_sim.simulation.signals import Signal as Signal
    from puffer_sim.simulation.sources import Rows as Rows
    from puffer_sim.simulation.sources import Source as Source


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
