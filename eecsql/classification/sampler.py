"""Drawing for each target until its error is small enough."""

import math
from typing import Any

import numpy as np

from eecsql.classification import layout as at
from eecsql.classification.block import draw_block
from eecsql.classification.layout import BLOCK
from eecsql.classification.uniforms import forget, learn, tally
from eecsql.jit import Floats, kernel, routine, spliced
from eecsql.physics.habitable_zone import TEMPERATE
from eecsql.priors.planets import TERRESTRIAL

POOR_FIT = 3.0  # an excess which suggests, if there are several visits, that a better mode was missed
_RARE_DRAWS = 30.0
_PILOT_ESS, _FEW = 80.0, 12.0
_PILOT_BLOCKS = (3, 6, 12, 24, 48, 96)
_FIRST_BLOCK = sum(_PILOT_BLOCKS)


@kernel
def draw_targets(
    scratch: Any,
    priors: Any,
    targets: Any,
    visits: Any,
    measurements: Any,
    mixtures: Any,
    goals: Any,
    out: Floats,
    row: int,
    reports: Any,
) -> int:
    """Store draws for as many targets as `out` has room for, one column each, and return how many that is.

    If the goal is to explore, fill `out` for `fit_mixture` instead. A second kernel would double the compiling.
    """
    s, goal = scratch[0], goals[0]
    for k in range(targets.size):
        job, report = (s, priors[0], targets[k], visits, measurements, mixtures[0]), reports[k]
        if goal.explore_from:
            _explore(job, goal.explore_from, out)
            return 1
        if row + goal.rows + BLOCK > out.shape[1]:
            return k
        report.draws, report.rows, report.settled, report.strain, report.excess = 0, 0, False, 0.0, math.inf
        threshold, efficiency = _pilot(job)
        if efficiency > goal.least_efficiency:
            _draw_until_settled(job, goal, threshold, out, row, report)
        doubtful = targets[k].visits > 1 and report.excess > POOR_FIT
        if goal.least_efficiency > 0.0 and (doubtful or not report.settled):
            report.rows, report.settled = 0, False  # a mixture will do better
        row += report.rows
    return int(targets.size)


@spliced
def _explore(job: Any, first_block: int, out: Floats) -> None:
    """Columns of `out`: a draw's stretched numbers, its steering, and ln of its weight without the steering."""
    s, size = job[0], job[5].dimensions
    forget(s)
    for block in range(out.shape[1] // BLOCK):
        draw_block(s, job[1], job[2], job[3], job[4], job[5], first_block + block)
        for i in range(BLOCK):
            column = block * BLOCK + i
            for d in range(size):
                out[d, column] = s.stretched[d, i]
            out[size, column] = s.steering[i]
            out[size + 1, column] = s.ln_ratio[i] - s.steering[i] - 0.5 * s.chi2[i]


@spliced
def _pilot(job: Any) -> tuple[float, float]:
    """Learn where the weight lies. Returns the weight below which to thin draws, and the share that counts."""
    s, block = job[0], 0
    forget(s)
    threshold, efficiency, ess = 0.0, 0.0, _PILOT_ESS
    for blocks in _PILOT_BLOCKS:
        for k in range(at.LEARNT):
            for b in range(at.BINS):
                s.tally[k, b] = 0.0
        # While only a few draws count, learn from the fourth root of the weights, which many share.
        softened, ess = ess < _FEW, 0.0
        total = squares = tallied = tallied_squares = 0.0
        for _ in range(blocks):
            draw_block(s, job[1], job[2], job[3], job[4], job[5], block)
            block += 1
            for i in range(BLOCK):
                s.scale[i] = math.sqrt(math.sqrt(s.weight[i])) if softened else s.weight[i]
            tally(s, s.scale)
            for i in range(BLOCK):
                total, squares = total + s.weight[i], squares + s.weight[i] ** 2
                tallied, tallied_squares = tallied + s.scale[i], tallied_squares + s.scale[i] ** 2
        if total > 0.0:
            ess = total * total / squares
            threshold, efficiency = 0.5 * squares / total, ess / (blocks * BLOCK)
            learn(s, job[5], tallied, tallied * tallied / tallied_squares)
            if ess > _PILOT_ESS and not softened:
                break
    return threshold, efficiency


@spliced
def _draw_until_settled(job: Any, goal: Any, threshold: float, out: Floats, row: int, report: Any) -> None:
    """A draw lighter than the threshold is kept by chance and raised to it, which spares SQL the many that
    hardly count and leaves every expected value as it was."""
    s, block = job[0], _FIRST_BLOCK
    total = squares = eec = eec_squares = heaviest = misfit = strain = 0.0
    while not report.settled and report.draws < goal.draws and report.rows < goal.rows:
        draw_block(s, job[1], job[2], job[3], job[4], job[5], block)
        kept, ln_threshold = 0, math.log(threshold)
        for i in range(BLOCK):
            s.kept[kept] = i
            kept += s.weight[i] > threshold * s.u[at.U_KEEP, i]
        for i in range(BLOCK):
            s.ln_ratio[i] = max(s.ln_ratio[i], ln_threshold + 0.5 * s.chi2[i])
        for n in range(kept):
            i = s.kept[n]
            weight = max(s.weight[i], threshold)
            is_eec = (s.size_class[i] == TERRESTRIAL) & (s.zone[i] == TEMPERATE)
            total, squares, heaviest = total + weight, squares + weight * weight, max(heaviest, weight)
            misfit, strain = misfit + weight * s.chi2[i], strain + weight * s.strain[i]
            eec, eec_squares = eec + is_eec * weight, eec_squares + is_eec * weight * weight
        _store(job, goal.detailed, kept, out, row + report.rows)
        block, report.draws, report.rows = block + 1, report.draws + BLOCK, report.rows + kept
        threshold = max(threshold, 0.25 * squares / total)
        p = eec / total
        err = math.sqrt(eec_squares * (1.0 - p) ** 2 + abs(squares - eec_squares) * p * p) / total
        # An error that rests on a few heavy draws, or on a few draws of the rarer kind, is not to be trusted.
        ess = total * total / squares
        few = 0.0 < min(p, 1.0 - p) * ess < _RARE_DRAWS
        report.settled = (
            err < 0.999 * goal.precision
            and ess > (2.5 if few else 1.001) * goal.ess
            and heaviest < 0.025 * total
        )
    if total > 0.0:
        terms = job[2].measurements + 2  # and the two masses
        report.strain, report.excess = (
            strain / total,
            ((misfit + strain) / total - terms) / math.sqrt(2.0 * terms),
        )


@routine
def _copy(s: Any, values: Any, kept: int, out: Floats, column: int, row: int) -> None:
    for n in range(kept):
        out[np.uint64(column), np.uint64(row + n)] = values[np.uint64(s.kept[n])]


@routine
def _store(job: Any, detailed: int, kept: int, out: Floats, row: int) -> None:
    """Append the kept draws, in the order of `STORED` and `DETAILS`."""
    s, column = job[0], 0
    for values in (s.ln_ratio, s.size_class, s.zone, s.radius, s.mass, s.sma):
        _copy(s, values, kept, out, column, row)
        column += 1
    if detailed:
        for values in (s.ecc, s.anomaly, s.star_mass, s.distance, s.luminosity):
            _copy(s, values, kept, out, column, row)
            column += 1
        for k in range(6 + job[1].bands):
            _copy(s, s.axes[k] if k < 6 else s.albedo[k - 6], kept, out, column, row)
            column += 1
    for j in range(job[2].measurements):
        _copy(s, s.model[j], kept, out, column + j, row)
