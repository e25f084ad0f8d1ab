"""Figure 2: the l1 ball touching the loss ellipsoid, from the first replicate's stored numbers."""

from itertools import product
from typing import Any

import numpy as np
from matplotlib.figure import SubFigure
from mpl_toolkits.mplot3d.art3d import Poly3DCollection

from puffer_sim.regression.arrays import Floats
from puffer_sim.report.style import BLUE, GREY, RED, SKY, styles_for
from puffer_sim.report.wording import Wording
from puffer_sim.report.wrapping import wrapped
from puffer_sim.study.store.results import Results

_THREE = (1, 2, 3)
_NEEDED = [f"coefficient_{j}" for j in _THREE] + [f"gram_{i}_{j}" for i in _THREE for j in range(4)]
# From the side, looking along b1 = -b2.
_SIDE_VIEW = np.array([[0.5**0.5, 0.5**0.5, 0], [0, 0, 1]])
_BETA = ["\u03b2\u2081", "\u03b2\u2082", "\u03b2\u2083"]


def _numbers(results: Results) -> dict[str, dict[str, float]]:
    numbers: dict[str, dict[str, float]] = {}
    for series, value in zip(results.layout.series, results.values[:, 0], strict=True):
        numbers.setdefault(series.method, {}).setdefault(series.metric, value)
    return numbers


def can_draw(results: Results) -> bool:
    found = _numbers(results).values()
    return all(np.isfinite(each.get(name, np.nan)) for each in found for name in _NEEDED)


def draw(area: SubFigure, results: Results) -> None:
    numbers = _numbers(results)
    styles, wording = styles_for(numbers), Wording(results.layout, {})
    column_width = area.bbox.width / area.dpi / len(numbers)
    for column, (method, stored) in enumerate(numbers.items()):
        values = np.array([stored[name] for name in _NEEDED])
        estimate, moments = values[:3], values[3:].reshape(3, 4)
        gram = moments[:, 1:]
        center = np.linalg.solve(gram, moments[:, 0])
        # The ellipsoid through the estimate is center + axes @ (unit sphere).
        level = (estimate - center) @ gram @ (estimate - center)
        axes = np.linalg.cholesky(level * np.linalg.inv(gram))
        color = styles[method].color
        above: Any = area.add_subplot(
            2, len(numbers), column + 1, projection="3d", computed_zorder=False
        )
        _draw_solids(above, estimate, center, axes, color)
        # The layout leaves no room for the labels of a 3-D panel, so a narrow one draws smaller.
        above.set_box_aspect((1, 1, 1), zoom=0.84 if column_width > 2.5 else 0.68)
        condition = f", IC = {stored['ic']:.2f}" if "ic" in stored else ""
        title = f"{chr(ord('A') + column)}. {wording.method(method)}{condition}"
        above.set_title(wrapped(title, 0.8 * column_width))
        side = area.add_subplot(2, len(numbers), len(numbers) + column + 1)
        _draw_side(side, estimate, center, axes, color)
        listed = ", ".join(f"{value:.2g}" for value in estimate)
        side.set_title(wrapped(f"Estimate ({listed})", 0.8 * column_width))


def _draw_solids(panel: Any, estimate: Floats, center: Floats, axes: Floats, color: str) -> None:
    radius = np.abs(estimate).sum()
    faces = [radius * np.diag(signs) for signs in product((-1, 1), repeat=3)]
    panel.add_collection3d(
        Poly3DCollection(faces, facecolor=SKY, edgecolor=BLUE, alpha=0.3, lw=0.7)
    )
    around, down = np.meshgrid(np.linspace(0, 2 * np.pi, 37), np.linspace(0, np.pi, 19))
    sphere = np.stack([np.cos(around) * np.sin(down), np.sin(around) * np.sin(down), np.cos(down)])
    surface = np.tensordot(axes, sphere, 1) + center[:, None, None]
    panel.plot_surface(*surface, color=color, alpha=0.12, edgecolor=color, lw=0.15, shade=False)
    panel.plot(*estimate[:, None], "o", color=RED, ms=6, zorder=10)
    reach = max(radius, np.abs(surface).max())
    panel.set(xlim=(-radius, reach), ylim=(-radius, reach))
    panel.set_zlim(-(reach + radius) / 2, (reach + radius) / 2)
    panel.set(xlabel=_BETA[0], ylabel=_BETA[1], zlabel=_BETA[2])
    panel.locator_params(nbins=4)
    panel.tick_params(pad=-1)
    for axis in (panel.xaxis, panel.yaxis, panel.zaxis):
        axis.labelpad = -5
    panel.view_init(16, -55)


def _draw_side(panel: Any, estimate: Floats, center: Floats, axes: Floats, color: str) -> None:
    corners = np.abs(estimate).sum() * np.array([[1, 0, 0], [0, 0, 1], [-1, 0, 0], [0, 0, -1]])
    panel.fill(*(_SIDE_VIEW @ corners.T), facecolor=SKY, edgecolor=BLUE, alpha=0.5)
    angles = np.linspace(0, 2 * np.pi, 200)
    shadow = np.linalg.cholesky(_SIDE_VIEW @ axes @ axes.T @ _SIDE_VIEW.T)
    outline = shadow @ [np.cos(angles), np.sin(angles)] + (_SIDE_VIEW @ center)[:, None]
    panel.fill(*outline, facecolor=color, alpha=0.15)
    panel.plot(*outline, color=color)
    panel.axhline(0, color=GREY, linestyle="--", linewidth=0.9)
    panel.plot(*(_SIDE_VIEW @ center), "+", color=color, ms=7)
    panel.plot(*(_SIDE_VIEW @ estimate), "o", color=RED, ms=6)
    panel.set(xlabel=f"({_BETA[0]} + {_BETA[1]}) / \u221a2", ylabel=_BETA[2])
    panel.set_aspect("equal", adjustable="datalim")
