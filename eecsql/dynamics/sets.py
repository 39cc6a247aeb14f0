"""Sets of orbits, one for each companion, drawn from their posteriors."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import polars as pl

from eecsql.jit import Floats, Ints

_RANK_SCATTER = 0.03
_VARIANTS_IN_A_BIN = 1000


def draw_sets(
    posteriors: Sequence[pl.DataFrame], count: int, bins: int | None, joint: bool, rng: np.random.Generator
) -> pl.DataFrame:
    """One row is a companion in a set, with `set_id`, `place` (0 is innermost) and the set's `weight`.

    With `bins`, `count` sets are drawn in each cell of the two innermost eccentricities that the posteriors
    reach, and the weights restore the cells' probabilities. `joint` posteriors keep their rows together.
    """
    if bins is not None and any(draws.height == 1 for draws in posteriors[:2]):
        posteriors = [
            _vary(draws, bins, rng) if place < 2 else draws for place, draws in enumerate(posteriors)
        ]
        joint = False
    masses = [draws["total_mass_msun"].to_numpy() for draws in posteriors]
    rows: list[Ints] = []
    weights = []
    for pools in _cells(posteriors, bins, joint):
        independent = pools[:1] if joint else pools
        drawn = min(count, math.prod(pool.size for pool in independent))
        if not drawn:
            continue
        if joint:
            rows.append(np.tile(rng.choice(pools[0], drawn, replace=False), (len(pools), 1)))
        else:
            ranks = rng.random(drawn)
            rows.append(np.stack([_by_mass(*pair, ranks, rng) for pair in zip(pools, masses, strict=True)]))
        chance = math.prod(pool.size / mass.size for pool, mass in zip(independent, masses, strict=False))
        weights.append(np.full(drawn, chance / drawn))
    weight = pl.Series("weight", np.concatenate(weights))
    members: Iterator[pl.DataFrame] = (
        draws[picked].with_columns(weight, set_id=pl.int_range(pl.len()), place=place)
        for place, (draws, picked) in enumerate(zip(posteriors, np.concatenate(rows, axis=1), strict=True))
    )
    return pl.concat(members).sort("set_id", "place").select("set_id", pl.exclude("set_id"))


def _vary(draws: pl.DataFrame, bins: int, rng: np.random.Generator) -> pl.DataFrame:
    """A lone orbit has no posterior to bin: the map around it takes every eccentricity and phase."""
    if draws.height > 1:
        return draws
    count = bins * _VARIANTS_IN_A_BIN
    return draws[np.zeros(count, dtype=int)].with_columns(
        ecc=(np.arange(count) + rng.random(count)) / count, mean_anomaly_deg=rng.uniform(0, 360, count)
    )


def _cells(posteriors: Sequence[pl.DataFrame], bins: int | None, joint: bool) -> Iterator[list[Ints]]:
    """For each cell, the rows of each posterior that lie in it."""
    everything = [np.arange(draws.height) for draws in posteriors]
    if bins is None:
        yield everything
        return
    inner, outer = (np.floor(draws["ecc"].to_numpy() * bins) for draws in posteriors[:2])
    by_bin = ([np.flatnonzero(binned == number) for number in range(bins)] for binned in (inner, outer))
    for first, second in product(*by_bin):
        if joint:
            yield [np.intersect1d(first, second, assume_unique=True)] * len(posteriors)
        else:
            yield [first, second, *everything[2:]]


def _by_mass(pool: Ints, mass: Floats, ranks: Floats, rng: np.random.Generator) -> Ints:
    """Draws near the given ranks in total mass, so that separate fits agree on their star.

    The scatter about those ranks is reflected at both ends, which leaves each posterior as it was.
    """
    if np.ptp(mass[pool]) == 0:
        return rng.choice(pool, ranks.size)
    near = 1 - np.abs(1 - np.abs(rng.normal(ranks, _RANK_SCATTER)))
    ordered: Ints = pool[np.argsort(mass[pool], kind="stable")]
    return ordered[np.minimum(near * pool.size, pool.size - 1).astype(np.int64)]  # type: ignore[no-any-return]
