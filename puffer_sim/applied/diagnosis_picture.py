"""The picture of `diagnose`: the spectrum of X under each preconditioner."""

import numpy as np
from matplotlib.figure import Figure

from puffer_sim.regression.arrays import Floats
from puffer_sim.report.style import house_style, plain_numbers, render, styles_for
from puffer_sim.report.wrapping import legend_below


def spectrum_plot(singular_values: dict[str, Floats]) -> bytes:
    with house_style():
        figure = Figure(figsize=(6.4, 3.6), layout="constrained")
        panel = figure.subplots()
        for kind, style in styles_for(singular_values).items():
            values = singular_values[kind]
            ranks = np.arange(1, len(values) + 1)
            panel.semilogy(ranks, values, label=kind, **style.line(marker=None))
        plain_numbers(panel.yaxis)
        panel.set(xlabel="Singular value of X, largest first", ylabel="Its size in F X, relative")
        figure.suptitle("The spectrum before and after preconditioning", weight="bold")
        legend_below(figure, *panel.get_legend_handles_labels())
        return render(figure, "png")[0]
