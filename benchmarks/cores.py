"""One large fit on all the cores, beside the same on one."""

from stopwatch import fastest
from threadpoolctl import threadpool_limits
from timing import ms, simulated, table

from puffer_sim import PufferRegressor, fit_path
from puffer_sim.study.run.backends import usable_cores

FITS = {
    "Lasso to 40 variables": lambda X, y: fit_path(X, y, max_features=40),
    "Puffer Lasso to 40 variables": lambda X, y: fit_path(
        X, y, preconditioner="puffer", max_features=40
    ),
    "the default estimator": lambda X, y: PufferRegressor().fit(X, y),
    "the whole Lasso path": fit_path,
    "NumPy's `y @ X`, for comparison": lambda X, y: y @ X,
}
*LARGE, WHOLE, ONE_PASS = FITS
CASES = {
    (500, 200_000): [*LARGE, ONE_PASS],
    (200_000, 300): LARGE,
    (4000, 20_000): LARGE,
    (1500, 1500): [WHOLE],
}


def seconds_on(threads, fit, X, y):
    with threadpool_limits(threads):
        return fastest(lambda: fit(X, y), 1.5, patience=2)[0]


def section():
    rows = []
    for (n, p), names in CASES.items():
        X, y = simulated(n, p, 0.5)
        for name in names:
            one, every = (seconds_on(k, FITS[name], X, y) for k in (1, usable_cores()))
            rows.append([f"{name}, {n:,} x {p:,}", ms(one), ms(every), f"**{one / every:.2f}x**"])
    return table(["Fit", "One core, ms", "All cores, ms", "Ratio"], rows)
