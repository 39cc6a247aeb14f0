"""Whether two populations could have the same Beta shapes (Do Ó et al. 2023, section IV.1.1, appendix B).

Each population is two rows of equally weighted draws, of alpha and of beta.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates
from scipy.special import betaln, kolmogorov, xlog1py, xlogy

from eecsql.jit import Floats

_REPEATS = 8  # independent estimates, whose scatter is the Monte Carlo error
_PAIRS = 32_000
_CELLS, _REACH = 120, 6.0  # the density's grid, and its half-width in standard deviations
_KS_POINTS, _KS_REPEATS = 100, 32


class Estimate(NamedTuple):
    value: float
    error: float


class DifferenceDensity:
    """A Gaussian kernel density of differences in (alpha, beta).

    Small samples give shapes with tails so long that one bandwidth would blur the peak. So the smoothing is
    done where the tails are short, in asinh of the differences, and the density is carried back.
    """

    def __init__(self, differences: Floats) -> None:
        low, self._centre, high = np.quantile(differences, [0.25, 0.5, 0.75], axis=1, keepdims=True)
        self._scale = np.maximum(high - low, 1e-9)
        compressed = self._compress(differences)
        self._whiten = np.linalg.inv(np.linalg.cholesky(np.cov(compressed) + 1e-9 * np.eye(2)))
        cells = np.rint(self._cells(compressed)).astype(np.int64).clip(0, _CELLS)
        counts = np.bincount(cells[0] * (_CELLS + 1) + cells[1], minlength=(_CELLS + 1) ** 2)
        bandwidth = differences.shape[1] ** (-1 / 6) * _CELLS / (2 * _REACH)  # Scott's rule
        self._smoothed = gaussian_filter(counts.reshape(_CELLS + 1, -1).astype(float), bandwidth)

    def __call__(self, points: Floats) -> Floats:
        """The density, up to a constant."""
        compressed = self._compress(points)
        smoothed: Floats = map_coordinates(self._smoothed, self._cells(compressed), order=1)
        return smoothed / np.cosh(compressed).prod(axis=0)  # type: ignore[no-any-return]

    def _compress(self, points: Floats) -> Floats:
        return np.arcsinh((points - self._centre) / self._scale)  # type: ignore[no-any-return]

    def _cells(self, compressed: Floats) -> Floats:
        return (self._whiten @ compressed + _REACH) * (_CELLS / (2 * _REACH))


def differences(first: Floats, second: Floats, rng: np.random.Generator) -> Floats:
    """Second minus first, for draws paired at random."""
    return _pick(second, _PAIRS, rng) - _pick(first, _PAIRS, rng)


def consistency(first: Floats, second: Floats, rng: np.random.Generator) -> Estimate:
    """P: the share of the differences outside the density contour through the origin. Near 1 when equal."""
    shares = np.empty(_REPEATS)
    parts = zip(_parts(first), _parts(second), strict=True)
    for repeat, (one, other) in enumerate(parts):
        density = DifferenceDensity(differences(first, second, rng))
        at_origin = density(np.zeros((2, 1)))
        shares[repeat] = np.mean(density(differences(one, other, rng)) <= at_origin) if at_origin > 0 else 0.0
    return _mean(shares)


def ks_consistency(first: Floats, second: Floats, rng: np.random.Generator) -> Estimate:
    """The paper's cross-check: a two-dimensional KS test on 100 points (e, density) from each population.

    One test's p-value scatters widely, so this is the mean of several: about 0.5 for equal populations.
    """
    tests = [ks_test_2d(_curve_points(first, rng), _curve_points(second, rng)) for _ in range(_KS_REPEATS)]
    return _mean(np.array(tests))


def ks_test_2d(first: Floats, second: Floats) -> float:
    """The p-value of Fasano & Franceschini's (1987) test, in Press & Teukolsky's (1988) approximation."""
    gaps = [np.abs(_quadrants(first, at) - _quadrants(second, at)).max() for at in (first, second)]
    root_count = (1 / first.shape[1] + 1 / second.shape[1]) ** -0.5
    with np.errstate(invalid="ignore"):  # a flat density has no correlation
        correlations = np.nan_to_num(np.array([np.corrcoef(first), np.corrcoef(second)])[:, 0, 1])
    spread = np.sqrt(max(1 - np.mean(correlations**2), 0.0))
    return float(kolmogorov(np.mean(gaps) * root_count / (1 + spread * (0.25 - 0.75 / root_count))))


def beta_density(ecc: Floats, alpha: Floats, beta: Floats) -> Floats:
    """The Beta density, for arrays that broadcast together."""
    return np.exp(xlogy(alpha - 1, ecc) + xlog1py(beta - 1, -ecc) - betaln(alpha, beta))


def _quadrants(points: Floats, centres: Floats) -> Floats:
    left, below = points[:, None, :] <= centres[:, :, None]
    both, on_left, under = (left & below).mean(axis=1), left.mean(axis=1), below.mean(axis=1)
    return np.stack([both, on_left - both, under - both, 1 - on_left - under + both])


def _curve_points(shapes: Floats, rng: np.random.Generator) -> Floats:
    alpha, beta = _pick(shapes, _KS_POINTS, rng)
    ecc = rng.beta(alpha, beta).clip(1e-12, 1 - 1e-12)
    return np.stack([ecc, beta_density(ecc, alpha, beta)])


def _pick(shapes: Floats, count: int, rng: np.random.Generator) -> Floats:
    return shapes.take(rng.integers(shapes.shape[1], size=count), axis=1)


def _parts(shapes: Floats) -> list[Floats]:
    """Disjoint shares of the draws, so that the repeats' scatter shows how few the draws are."""
    return np.array_split(shapes, _REPEATS, axis=1) if shapes.shape[1] >= _REPEATS else [shapes] * _REPEATS


def _mean(values: Floats) -> Estimate:
    return Estimate(float(values.mean()), float(values.std(ddof=1) / np.sqrt(values.size)))
