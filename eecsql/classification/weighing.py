"""Batches of draws go into SQL, which applies the likelihood and sums."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from eecsql.classification.draws import Batch, draw_batches, least_ess
from eecsql.classification.targets import Targets
from eecsql.priors.draw import with_labels
from eecsql.tables.database import query


class Weighed(NamedTuple):
    """One batch's results. `name` is still a target's number; draws are there if they were asked for."""

    cells: pl.DataFrame
    sampling: pl.DataFrame
    draws: pl.DataFrame | None


def weigh(targets: Targets, precision: float, *, percentiles: bool, draws: bool) -> Iterator[Weighed]:
    """Draw for every target, and weigh the draws a batch at a time."""
    for batch in draw_batches(targets, precision, draws):
        measured, weighted = _likelihood(targets, batch)
        tables = {"draws": _arrow(batch), "measured": measured}
        summary = "from class_weights(weighted)"
        if percentiles:
            summary = f""", equal as (from resample(weighted, {0.1 / precision**2 + 100:.0f}))
                from class_weights(weighted) left join planet_percentiles(equal) using (name)"""
        cells = query(f"with weighted as ({weighted}) {summary} order by name, size_class, zone", **tables)
        kept = query(f"{weighted} order by name, draw", **tables) if draws else None
        yield Weighed(with_labels(cells), _sampling(targets, batch), kept)


def judge(cells: pl.DataFrame, sampling: pl.DataFrame, precision: float) -> pl.DataFrame:
    """Probabilities, evidence and status for each target."""
    return query(
        "from verdicts(cells, sampling, ?, ?)",
        [precision, least_ess(precision)],
        cells=cells,
        sampling=sampling,
    )


def _arrow(batch: Batch) -> pa.Table:
    rows = batch.reports["rows"]
    starts = (rows.cumsum() - rows).astype(np.int32)
    codes = {name: batch.columns[name].astype(np.int8) for name in ("size_class", "zone")}
    numbers = {
        "name": np.repeat(batch.targets.astype(np.int32), rows),
        "draw": np.arange(rows.sum(), dtype=np.int32) - np.repeat(starts, rows),
    }
    return pa.table(numbers | batch.columns | codes)


def _likelihood(targets: Targets, batch: Batch) -> tuple[pa.Table, str]:
    """The targets' measurements side by side, and the query that compares the j-th with each draw's j-th model."""
    records = targets.records[batch.targets]
    columns, terms = {"name": pa.array(batch.targets, pa.int32())}, []
    for j in range(records["measurements"].max()):
        absent = j >= records["measurements"]
        m = targets.measurements[np.where(absent, 0, records["first_measurement"] + j)]
        columns[f"value_{j}"] = pa.array(m["value"], mask=absent)
        columns[f"err_{j}"] = pa.array(m["err"], mask=np.isnan(m["err"]))
        if m["cycle"][~absent].any():
            columns[f"cycle_{j}"] = pa.array(m["cycle"], mask=m["cycle"] == 0)
            terms.append(f"angle_misfit(model_{j}, value_{j}, err_{j}, cycle := cycle_{j})")
        else:
            terms.append(f"misfit(model_{j}, value_{j}, err_{j})")
    properties = ", ".join(name for name in batch.columns if not name.startswith("model_"))
    return pa.table(columns), (
        f"select name, draw, {properties}, {_sum(terms)} as chi2, exp(ln_prior_ratio - 0.5 * chi2) as weight "
        "from draws join measured using (name)"
    )


def _sum(terms: list[str]) -> str:
    """Added in order, so that terms which a target lacks, all 0 and at the end, cannot change its rounding."""
    return " + ".join(terms) or "0::double"


def _sampling(targets: Targets, batch: Batch) -> pl.DataFrame:
    errors = targets.measurements["err"]
    owners = np.repeat(np.arange(targets.records.size), targets.records["measurements"])[~np.isnan(errors)]
    peaks = -np.log(errors[~np.isnan(errors)] * np.sqrt(2.0 * np.pi))
    return pl.DataFrame(
        {
            "name": batch.targets.astype(np.int32),
            "draws": batch.reports["draws"],
            "strain": batch.reports["strain"],
            "measurements": np.bincount(owners, minlength=targets.records.size)[batch.targets],
            "ln_peak": np.bincount(owners, peaks, targets.records.size)[batch.targets],
        }
    )
