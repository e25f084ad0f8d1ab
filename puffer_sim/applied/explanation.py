"""What preconditioning does to one replicate of a study: the numbers behind `explain`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from puffer_sim.applied.path_panel import enough_path
from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Floats
from puffer_sim.regression.path.path import Path
from puffer_sim.regression.precondition.preconditioners import (
    NoPreconditioner,
    Preconditioner,
    Puffer,
)
from puffer_sim.regression.select.fit import PathFit
from puffer_sim.regression.select.methods import PathMethod
from puffer_sim.report.tables import Table
from puffer_sim.report.wording import Wording, literal
from puffer_sim.simulation.cell import Cell
from puffer_sim.simulation.draw import Draw
from puffer_sim.simulation.trial import Trial
from puffer_sim.study.config.layout import Layout, Series, Value, describe, show
from puffer_sim.study.config.plan import Study
from puffer_sim.study.config.schema import Selection
from puffer_sim.study.run.memory import workers_that_fit


class View(NamedTuple):
    """The Lasso's problem under one preconditioner."""

    name: str  # of the preconditioner
    label: str  # markup
    path: Path
    singular_values: Floats  # those that are not 0, over the largest
    correlations: Floats
    terms: Floats | None  # of the irrepresentable condition; None if the true columns are dependent
    irrepresentable: float
    sign_interval: tuple[float, float] | None  # the lambdas that give the true signs, if any do


class Explanation(NamedTuple):
    layout: Layout
    parameters: dict[str, Value]
    defaulted: list[str]  # the parameters that were not picked
    replicate: int
    draw: Draw
    views: list[View]  # the first has no preconditioner


def explain(
    study: Study, where: Mapping[str, str], method: str | None, replicate: int
) -> Explanation:
    layout = study.layout
    cell, wanted, defaulted = _pick(study, where, method)
    workers_that_fit([cell])
    lassos = _lassos(layout, cell, wanted, is_named=method is not None)
    # A method's own parameter is worth naming only if it sets that method's preconditioner.
    parameters = {
        name: value
        for series in wanted.values()
        for name, value in series.parameters.items()
        if name in layout.data_axes
        or any(name.split(".")[-1] in each.preconditioner.settings() for _, each in lassos)
    }
    stage = "drawing the data"
    try:
        draw, views = cell.draw(replicate), []
        for label, lasso in lassos:
            stage = f"the preconditioner {_name(lasso.preconditioner)}"
            views.append(_view(label, lasso, draw))
    except Exception as error:  # users' parts may raise anything
        raise InputError(
            f"{stage} failed with {type(error).__name__}: {error}; `replay` shows the traceback"
        ) from None
    defaulted = [name for name in defaulted if name in parameters]
    return Explanation(layout, parameters, defaulted, replicate, draw, views)


def _pick(
    study: Study, where: Mapping[str, str], method: str | None
) -> tuple[Cell, dict[int, Series], list[str]]:
    """As `Study.pick`, once each parameter that is still open has taken its middle value."""
    layout, defaulted = study.layout, []
    selections = {name: Selection(values=(value,)) for name, value in where.items()}
    for name in [name for name in layout.parameters if name in where]:
        values = _values(layout.series, name) or [layout.constants[name]]
        if not any(map(selections[name].admits, values)):
            listed = ", ".join(map(show, values))
            raise InputError(f"no cell has {name} = {where[name]}; choose from {listed}")
    left = [each for each in layout.series if layout.admits(each, selections)]
    left = [each for each in left if method in (None, each.method)]
    middles: dict[str, Value] = {}
    for name in layout.axes:
        if len(values := _values(left, name)) > 1:
            middles[name] = middle = values[len(values) // 2]
            defaulted.append(name)
            # A method without the parameter stays, but a cell without it is another cell.
            absent = middle if name in layout.method_axes else None
            left = [each for each in left if each.parameters.get(name, absent) == middle]
    if left:
        # Values alone cannot always tell two cells apart, since one may lack a parameter.
        place = [layout.series[start].cell_key for start in study.starts].index(left[-1].cell_key)
        study = replace(study, cells=[study.cells[place]], starts=[study.starts[place]])
    own = {name: str(value) for name, value in middles.items() if name in layout.method_axes}
    return *study.pick({**where, **own}, method), defaulted


def _values(series: list[Series], name: str) -> list[Value]:
    return list(dict.fromkeys(each.parameters[name] for each in series if name in each.parameters))


def _lassos(
    layout: Layout, cell: Cell, wanted: dict[int, Series], *, is_named: bool
) -> list[tuple[str, PathMethod]]:
    """With their labels: the plain Lasso, and then one for each distinct preconditioner."""
    users: dict[str, dict[str, PathMethod]] = {}
    for index, series in wanted.items():
        method = cell.measurements[index].method
        if isinstance(method, PathMethod):
            users.setdefault(_name(method.preconditioner), {})[series.method] = method
        elif is_named:
            raise InputError(f"{series.method} follows no path, so it has no preconditioner")
    plain, after = users.pop(NoPreconditioner.kind, {}), []
    for name, methods in users.items():
        first, method = next(iter(methods.items()))
        # A method's label may speak of a penalty or a selector, which this picture leaves out.
        is_own = len(methods) == 1 and method.penalty.kind == "lasso"
        in_words = literal(name.replace("_", " ").capitalize())
        after.append((Wording(layout, {}).method(first) if is_own else in_words, _lasso(method)))
    like = after[0][1] if after else next(iter(plain.values()), PathMethod())
    after = after or [("Puffer", _lasso(like, Puffer()))]
    return [("No preconditioning", _lasso(like, NoPreconditioner())), *after]


def _name(preconditioner: Preconditioner) -> str:
    settings = preconditioner.identity()
    kind = settings.pop("kind")
    return f"{kind} ({describe(settings)})" if settings else kind


def _lasso(like: PathMethod, preconditioner: Preconditioner | None = None) -> PathMethod:
    """With the same centring and scaling. The irrepresentable condition is the Lasso's alone."""
    return PathMethod(
        preconditioner=preconditioner or like.preconditioner,
        fit_intercept=like.fit_intercept,
        standardize=like.standardize,
        family=like.family,
    )


def _view(label: str, lasso: PathMethod, draw: Draw) -> View:
    trial = Trial(draw, lasso)
    fit = trial.fit
    assert isinstance(fit, PathFit)
    # F X is formed here, since not every preconditioner keeps the singular vectors of X.
    spectrum = fit.problem.restricted(np.arange(draw.data.p)).Z.factorisation.spectrum()
    values, conditions = spectrum.values[: spectrum.rank], trial.conditions
    path = fit.trace(enough_path(len(draw.truth.support)))
    interval = conditions.sign_interval if conditions.recovers_signs else None
    if fit.family == "binomial":
        # The closed form is for least squares, so the knots are searched instead.
        right = path.lambdas[(path.coefs.sign().toarray() == np.sign(draw.beta)).all(axis=1)]
        interval = (right.min(), right.max()) if len(right) else None
    return View(
        _name(lasso.preconditioner),
        label,
        path,
        values / values.max(initial=0.0),
        trial.correlations,
        conditions.irrepresentable_terms if conditions.is_identifiable else None,
        conditions.irrepresentable,
        interval,
    )


def table(explanation: Explanation) -> Table:
    rows = [
        [
            view.name,
            f"{1 / view.singular_values.min(initial=1.0):.3g}",
            f"{view.correlations.mean():z.3f}" if len(view.correlations) else "",
            f"{view.irrepresentable:.3f}",
            "yes" if view.sign_interval else "no",
        ]
        for view in explanation.views
    ]
    header = ["preconditioner", "condition", "corr mean", "IC", "true signs at some lambda"]
    return Table(header, rows, 1)
