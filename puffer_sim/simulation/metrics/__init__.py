"""Numbers that score one method on one draw."""

# Importing a module registers its kinds, the method `auto` among them.
from puffer_sim.regression.default import method  # noqa: F401
from puffer_sim.simulation.metrics import design, estimation, selection  # noqa: F401
from puffer_sim.simulation.metrics.base import Metric

__all__ = ["Metric"]
