"""A proposal fitted to one target, for posteriors too narrow or too broken up for the plain aim.

The weights are tempered: raised to a power that starts near 0 and grows to 1 as the mixture closes in, so that
it is always fitted to hundreds of draws and keeps every mode that they show. The draws that are reported are
fresh ones from the final mixture, weighted exactly.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from eecsql.classification import layout as at
from eecsql.classification.layout import BLOCK
from eecsql.classification.sampler import draw_targets
from eecsql.classification.targets import Targets
from eecsql.classification.uniforms import DEGREES_OF_FREEDOM
from eecsql.jit import Floats
from eecsql.priors.packed import Records

_FIRST_BLOCK = 1 << 24  # beyond any that the sampler uses
_STAGES = 35
_BLUR = 0.1  # sharp contrasts would drown the positions that find the modes, so they come into focus last
_FIRST_STAGE_BLOCKS, _STAGE_BLOCKS = (192, 256), (48, 48, 96)  # a stage stops once it has enough
_ESS_PER_DIMENSION = 70
_POINTS = 2000
_EM_STEPS = 8
_BROAD_SHARE, _SPANNING_SHARE = 0.05, 0.15


class _Components(NamedTuple):
    shares: Floats
    means: Floats
    covariances: Floats


def fit_mixture(scratch: Records, targets: Targets, index: int, effort: int) -> Records:
    """A mixture for one target. `effort` multiplies the number of draws."""
    target = targets.records[index : index + 1].copy()
    measured = targets.measurements[target["first_measurement"][0] :][: target["measurements"][0]]
    target["first_measurement"] = 0
    uniforms = _steered(measured, bool(target["analogue"][0]), int(target["waiting_bands"][0]))
    size, rng = len(uniforms), np.random.default_rng([int(target["key"][0]), effort])
    fitted = _Components(np.empty(0), np.empty((0, size)), np.empty((0, size, size)))
    block, power, polished, wanted = _FIRST_BLOCK * effort, 0.0, 0, _ESS_PER_DIMENSION * size * effort
    goal, report = np.zeros(1, at.GOAL), np.zeros(1, at.REPORT)
    blur = _BLUR if target["threaded"][0] else 0.0
    with _blas().limit(limits=1):  # so that one seed gives one answer on any number of cores
        for stage in range(_STAGES):
            mixture, blurred, drawn = (
                _packed(fitted, uniforms),
                _blurred(measured, blur),
                np.empty((size + 2, 0)),
            )
            for blocks in _STAGE_BLOCKS if stage else _FIRST_STAGE_BLOCKS:
                more = np.empty((size + 2, blocks * effort * BLOCK))
                goal["explore_from"] = block
                draw_targets(
                    scratch, targets.prior, target, targets.visits, blurred, mixture, goal, more, 0, report
                )
                block, drawn = block + blocks * effort, np.hstack([drawn, more[:, np.isfinite(more[-1])]])
                if drawn.size and _ess(_raised(drawn, power)) > 1.5 * wanted:
                    break
            if drawn.shape[1] < 5 * size:
                break
            power = _next_power(drawn, power, wanted)
            weights = _raised(drawn, power)
            points, copies = _thin(drawn[:size].T, weights, _POINTS * effort, rng)
            fitted = _fit(points, copies, min(14 * effort, at.COMPONENTS - 2), rng)
            polished += power == 1.0 and blurred is measured
            blur /= 2.0 if power == 1.0 and _ess(weights) > 0.3 * wanted else 1.0
            if polished > 2 or (polished and _ess(weights) > 0.05 * weights.size):
                break
    return _packed(fitted, uniforms)


def _blurred(measured: Records, blur: float) -> Records:
    """The measurements with no contrast sharper than a fraction; the same array if none is."""
    floor = np.where(measured["quantity"] == at.CONTRAST, blur * measured["value"], 0.0)
    if not (floor > 1.5 * measured["err"]).any():
        return measured
    blurred = measured.copy()
    blurred["err"] = np.maximum(measured["err"], floor)
    return blurred


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def _steered(measured: Records, analogue: bool, waiting_bands: int) -> list[int]:
    """The uniform numbers that this target's data can pin down."""
    uniforms = [*range(at.U_STAR_MASS + 1)]
    bands = np.unique(measured["band"][measured["quantity"] == at.CONTRAST])
    if analogue or np.isin(measured["quantity"], (at.RV_K, at.WOBBLE)).any():
        uniforms += [at.U_ALBEDO, at.U_RADIUS]
    if analogue and bands.size > 1:
        uniforms += [at.U_BANDS + int(band) for band in bands if not waiting_bands >> band & 1]
    return uniforms


def _ess(weights: Floats) -> float:
    return float(weights.sum() ** 2 / (weights @ weights))


def _raised(drawn: Floats, power: float) -> Floats:
    """The weights of explored draws at a power."""
    exponents = drawn[-2] + power * drawn[-1]
    return np.asarray(np.exp(exponents - exponents.max()))


def _next_power(drawn: Floats, power: float, ess: float) -> float:
    """The highest power, from the last one up to 1, that leaves the wanted effective number of draws."""
    low, high = max(power, 1e-12), 1.0
    ess = min(ess, 0.6 * _ess(_raised(drawn, low)))
    if _ess(_raised(drawn, high)) > ess:
        return high
    while high > 1.15 * low:
        middle = math.sqrt(low * high)
        low, high = (middle, high) if _ess(_raised(drawn, middle)) > ess else (low, middle)
    return high


def _thin(points: Floats, weights: Floats, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """At most `count` points by systematic resampling, with weights that sum to their effective number."""
    copies = np.diff(np.floor(weights.cumsum() * (count / weights.sum()) + rng.random()), prepend=0.0)
    kept = np.minimum(copies[copies > 0], 0.02 * count)  # no one draw may decide the fit
    return points[copies > 0], kept * (_ess(kept) / kept.sum())


def _fit(points: Floats, weights: Floats, most: int, rng: np.random.Generator) -> _Components:
    """Expectation-maximisation, with both steps as one product each with the points' second moments."""
    size, centre = points.shape[1], weights @ points / weights.sum()
    padded = np.column_stack([points - centre, np.ones(len(points))])
    moments = (padded[:, :, None] * padded[:, None, :]).reshape(len(points), -1)
    count = int(np.clip(weights.sum() / (5 * size), 1, most))
    membership = _first_guess(padded[:, :size], weights, count, rng)
    for _ in range(_EM_STEPS):
        sums = ((membership * weights) @ moments).reshape(-1, size + 1, size + 1)
        sums = sums[sums[:, -1, -1] >= min(1.5 * size, sums[:, -1, -1].max())]
        counts = sums[:, -1, -1]
        # The inverse of the padded moments is the quadratic form of the distance from the mean, plus 1.
        second = sums / counts[:, None, None] + np.diag([1e-12] * size + [0.0])
        level = np.log(counts) - 0.5 * np.linalg.slogdet(second)[1]
        exponents = level[:, None] - 0.5 * (np.linalg.inv(second).reshape(len(counts), -1) @ moments.T)
        membership = np.exp(exponents - exponents.max(axis=0))
        membership /= membership.sum(axis=0)
    # A last component spans them all, for whatever lies between and around them.
    second = np.concatenate([second, (weights @ moments).reshape(1, size + 1, size + 1) / weights.sum()])
    means = second[:, :size, -1]
    covariances = second[:, :size, :size] - means[:, :, None] * means[:, None, :]
    # Few points underestimate a spread, and a small mode may be the one that wins in the end.
    shares, widening = counts**0.7, np.append(0.85 + 2.0 * size / counts, 1.5)
    covariances = covariances * widening[:, None, None] + 1e-12 * np.eye(size)
    return _Components(np.append(shares, _SPANNING_SHARE * shares.sum()), means + centre, covariances)


def _first_guess(points: Floats, weights: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Memberships by k-means++ seeding. Modes differ most in the orbit's size, then in its shape."""
    emphasis = np.full(points.shape[1], 0.4)
    emphasis[[at.U_ECC, at.U_ANOMALY, at.U_SIZE]] = 1.0, 1.0, 3.0
    scaled = points * (emphasis / np.sqrt(weights @ points**2 / weights.sum() + 1e-24))
    nearest, distances = np.full(len(points), 1e30), []
    for u in rng.random(count):
        odds = (weights * nearest).cumsum()
        offsets = scaled - scaled[odds.searchsorted(u * odds[-1])]
        distances.append(np.einsum("ij,ij->i", offsets, offsets))
        nearest = np.minimum(nearest, distances[-1])
    return np.asarray(np.array(distances) == nearest, float)


def _packed(fitted: _Components, uniforms: list[int]) -> Records:
    """The record that `steer` reads, with one broad component added that covers everything."""
    size, count = len(uniforms), len(fitted.shares) + 1
    shares = np.append(fitted.shares, _BROAD_SHARE * fitted.shares.sum() or 1.0)
    roots = np.linalg.cholesky(np.concatenate([fitted.covariances, np.eye(size)[None]]))
    peak = math.lgamma((DEGREES_OF_FREEDOM + size) / 2) - math.lgamma(DEGREES_OF_FREEDOM / 2)
    peak -= 0.5 * size * math.log(DEGREES_OF_FREEDOM * math.pi)
    packed = np.zeros(1, at.MIXTURE)
    record: Any = packed[0]
    record["components"], record["dimensions"], record["uniforms"][:size] = count, size, uniforms
    record["share"][:count] = shares = shares / shares.sum()
    record["ln_peak"][:count] = peak + np.log(shares) - np.log(np.einsum("kii->ki", roots)).sum(axis=1)
    record["mean"][: count - 1, :size] = fitted.means
    record["root"][:count, :size, :size] = roots
    record["inverse_root"][:count, :size, :size] = np.linalg.inv(roots)
    return packed
