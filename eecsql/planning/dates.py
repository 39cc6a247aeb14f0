"""The gain from another image, date by date."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from eecsql.jit import Floats
from eecsql.jobs.streams import stream
from eecsql.observing.telescope import Telescope
from eecsql.planning.forecast import Forecaster
from eecsql.tables.database import query


def visit_gains(
    draws: pl.DataFrame,
    starts_mjd: Mapping[str, float | None],
    waits_days: Floats,
    telescope: Telescope,
    trials: int,
    seed: int,
) -> pl.DataFrame:
    """For each planet of `draws` and each wait after its start: the gain, and the chance of seeing it.

    A planet with no date is taken to have been seen at its start.
    """
    outcomes, chances = [], []
    for (key,), own in draws.group_by("name", maintain_order=True):
        name, epoch, start = str(key), own["epoch_mjd"][0], starts_mjd[str(key)]
        forecaster = Forecaster(own, trials, stream(seed, "visits", name))
        after, visible = forecaster.visits(waits_days + (0.0 if epoch is None else start - epoch), telescope)
        weights = own["weight"].to_numpy()
        share = (visible * weights).sum(axis=1).clip(0, 1)
        outcomes.append(forecaster.table(after).with_columns(name=pl.lit(name)))
        chance = {
            "option": np.arange(waits_days.size),
            "wait_days": waits_days,
            "epoch_mjd": pl.Series(waits_days) + pl.Series([start], dtype=pl.Float64),
        }
        errors = np.sqrt(((visible - share[:, None]) ** 2 * weights**2).sum(axis=1))
        chances.append(pl.DataFrame({"name": name, **chance, "p_visible": share, "p_visible_err": errors}))
    gains = query("from expected_gains(outcomes)", outcomes=pl.concat(outcomes))
    return pl.concat(chances).join(gains, ["name", "option"], maintain_order="left").drop("option")
