"""Slow, direct versions of the definitions, which share no code with the package."""

import numpy as np

PENALTIES = ["lasso", "enet", "scad", "mcp"]
PRECONDITIONERS = [
    "none", "gls", "puffer", "hard", "bounded", "ridge", "trim", "row_normalization",
    "correlation_sifting", "latent_model",
]  # fmt: skip


def equicorrelated(seed, n, p, rho=0.5, s=5, sigma=1.0):
    rng = np.random.default_rng(seed)
    X = np.sqrt(1 - rho) * rng.standard_normal((n, p)) + np.sqrt(rho) * rng.standard_normal((n, 1))
    beta = np.zeros(p)
    beta[:s] = 3 * rng.choice([-1, 1], s)
    return X, X @ beta + sigma * rng.standard_normal(n), beta


def explicit_problem(X, y, kind="none", fit_intercept=True, standardize=True, noise_scales=None):
    """F Z, F y and the lengths that the columns were divided by, through a full SVD."""
    n = len(X)
    Z, t = (X - X.mean(0), y - y.mean()) if fit_intercept else (X.astype(float), y)
    lengths = np.linalg.norm(Z, axis=0)
    varying = lengths > 1e-12 * np.linalg.norm(X, axis=0)
    lengths = np.where(varying, lengths if standardize else 1.0, 1.0)
    Z = Z * varying / lengths
    if kind == "none":
        return Z, t, lengths, varying
    U, d, _ = np.linalg.svd(Z, full_matrices=False)
    U, d = U[:, d > 1e-11 * d[0]], d[d > 1e-11 * d[0]]
    tau = np.median(d) / 2
    gains = {
        "puffer": 1 / d,
        "hard": (d >= tau * (1 - 1e-9)) / d,
        "bounded": np.minimum(1 / d, 1 / tau),
        "ridge": 1 / np.sqrt(d**2 + tau**2),
        "trim": np.minimum(1, np.median(d) / d),
    }
    if kind in gains:
        return U * gains[kind] @ (U.T @ Z), U * gains[kind] @ (U.T @ t), lengths, varying
    F = np.eye(n)
    if kind == "correlation_sifting":
        F -= np.outer(U[:, 0], U[:, 0])
    elif kind == "latent_model":
        strength = [abs(np.corrcoef(z, y)[0, 1]) if z.std() > 1e-12 else 0 for z in Z.T]
        top = np.linalg.svd(Z[:, np.argsort(strength)[-10:]], full_matrices=False)[0][:, 0]
        t = top * (top @ t)
    else:
        weights = 1 / (noise_scales if kind == "gls" else np.linalg.norm(Z, axis=1))
        F = np.diag(weights)
        if fit_intercept:
            F -= np.outer(weights, weights**2) / (weights @ weights)
    return F @ Z, F @ t, lengths, varying


def kkt_error(path, A, t, lengths, varying, penalty="lasso", gamma=3.7, l1_ratio=0.5, factors=1.0):
    """The worst violation at the knots and, for linear paths, between them; over lambda_max."""
    lambdas, B = path.lambdas, path.coefs.toarray() * lengths
    if penalty != "enet":
        lambdas = np.append(lambdas, (lambdas[1:] + lambdas[:-1]) / 2)
        B = np.vstack([B, (B[1:] + B[:-1]) / 2])
    lam, size = lambdas[:, None] * factors, np.abs(B)
    c = np.linalg.norm(A) / np.sqrt(varying.sum())
    slope = {
        "lasso": lam + 0 * size,
        "enet": lam + lam * c * (1 - l1_ratio) / (l1_ratio * np.linalg.norm(t)) * size,
        "mcp": np.maximum(lam - c**2 * size / gamma, 0),
        "scad": np.minimum(lam, np.maximum(gamma * lam - c**2 * size, 0) / (gamma - 1)),
    }[penalty]
    correlations = (t - B @ A.T) @ A
    errors = np.where(B == 0, np.abs(correlations) - lam, np.abs(correlations - np.sign(B) * slope))
    return errors.max() / path.lambdas[0]


def awkward_design(kind, seed):
    """Designs with ties, repeated and dependent columns, and responses that keep the ties."""
    rng = np.random.default_rng(seed)
    n, p = rng.integers(8, 40), rng.integers(4, 80)
    if kind == "factorial":
        main = np.array(np.meshgrid(*[[-1.0, 1.0]] * 4)).reshape(4, -1).T
        pairs = [main[:, i] * main[:, j] for i in range(4) for j in range(i)]
        X = np.column_stack([main, *pairs, main > 0, (main[:, :3] > 0) & (main[:, 1:] > 0)])
    elif kind == "markers":
        X = rng.binomial(2, 0.3, (n, p)).astype(float)
    elif kind == "sparse":
        X = (rng.random((n, p)) < 0.15).astype(float)
        X[:, 0] = np.arange(n) % 2
    elif kind == "repeated":
        base = rng.standard_normal((n, p // 4 + 2))
        X = np.column_stack([base, -base, base[:, 1:] + base[:, :-1], base, np.full(n, 0.1)])
    else:
        X = rng.standard_normal((n, 4)) @ rng.standard_normal((4, p))
    y = X[:, :4] @ rng.choice([-1.0, 1.0], 4) + rng.integers(-1, 2, len(X)) * (seed % 3 > 0)
    return X, y


def logistic_draw(seed, n, p, rho=0.3, s=3, value=1.5, shift=0.0):
    X, _, beta = equicorrelated(seed, n, p, rho, s)
    beta *= value / 3
    noise = np.random.default_rng([seed, 1]).logistic(size=n)
    return X, (shift + X @ beta + noise > 0) * 1.0, beta
