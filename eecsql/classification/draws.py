"""Draws for many targets, in batches of bounded size."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from eecsql.classification import layout as at
from eecsql.classification.mixture import fit_mixture
from eecsql.classification.sampler import POOR_FIT, draw_targets
from eecsql.classification.targets import Targets
from eecsql.jit import Floats, Ints
from eecsql.priors.packed import Records

_BATCH_VALUES = 4_000_000
_LEAST_EFFICIENCY = 0.002  # below it, fitting a mixture is quicker than drawing on
# Each effort, and the excess of chi-square, in deviations, that suggests that it missed a better mode.
_EFFORTS = {1: POOR_FIT, 3: 2 * POOR_FIT, 9: np.inf}
_HOPELESS = 30.0  # one visit has no hidden modes, so more effort cannot mend an excess like this
AXES = tuple(f"{vector}_{axis}" for vector in "pq" for axis in ("east", "north", "away"))


class Batch(NamedTuple):
    """Targets by number, how their sampling went, and the columns of their draws, one target after another."""

    targets: Ints
    reports: Records
    columns: dict[str, Floats]


def least_ess(precision: float) -> float:
    """The effective number of draws below which an estimate of the error is not trusted."""
    return max(4.0 / precision, 200.0)


def draw_batches(targets: Targets, precision: float, detailed: bool) -> Iterator[Batch]:
    """Each target once. A batch's memory is reused for the next."""
    names = [*at.STORED]
    if detailed:
        names += [*at.DETAILS, *AXES, "albedo", *(f"albedo_{band}" for band in targets.bands)]
    names += [f"model_{j}" for j in range(targets.records["measurements"].max())]
    typical = max(0.25 / precision**2, least_ess(precision))
    rows = int(min(20 * typical, 3 * typical + 1e6))
    quick = np.array(
        [(precision, least_ess(precision), _LEAST_EFFICIENCY, 200 * typical, rows, detailed, 0)], at.GOAL
    )
    patient = quick.copy()
    patient["least_efficiency"] = 0.0
    out = np.empty((len(names), _BATCH_VALUES // len(names) + rows + at.BLOCK))
    scratch, reports = np.zeros(1, at.SCRATCH), np.zeros(targets.records.size, at.REPORT)

    def draw(first: int, last: int, mixture: Records, goal: Records, row: int) -> int:
        return draw_targets(
            scratch,
            targets.prior,
            targets.records[first:last],
            targets.visits,
            targets.measurements,
            mixture,
            goal,
            out,
            row,
            reports[first:last],
        )

    def batch(numbers: Ints) -> Batch:
        return Batch(
            numbers, reports[numbers], dict(zip(names, out[:, : reports["rows"][numbers].sum()], strict=True))
        )

    first = 0
    while first < reports.size:
        last = first + draw(first, reports.size, np.zeros(1, at.MIXTURE), quick, 0)
        if reports["settled"][first:last].any():
            yield batch(first + np.flatnonzero(reports["settled"][first:last]))
        first = last

    waiting, row = [], 0
    for k in np.flatnonzero(reports["settled"] == 0).tolist():
        for effort, tolerated in _EFFORTS.items():
            patient["draws"] = 100 * typical * effort**2
            draw(k, k + 1, fit_mixture(scratch, targets, k, effort), patient, row)
            settled, excess = reports["settled"][k], reports["excess"][k]
            if (
                (settled or excess > _HOPELESS)
                if targets.records["visits"][k] == 1
                else (settled and excess < tolerated)
            ):
                break
        waiting.append(k)
        row += int(reports["rows"][k])
        if row + rows + at.BLOCK > out.shape[1]:
            yield batch(np.array(waiting))
            waiting, row = [], 0
    if waiting:
        yield batch(np.array(waiting))
