"""Revisits and plans: speed, calibration, and what planning saves."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

import eecsql
from benchmarks.classification import calibration_row, one_image_seconds
from benchmarks.harness import Row, cpu_seconds
from benchmarks.simulated import simulate
from eecsql.tables.results import Results


def measure() -> Iterator[Row]:
    """Single planets of a mock survey, then simulated truth, then the survey's two campaigns."""
    mock = eecsql.survey([9, 10], scale=2, precision=0.02)
    yield from _speed(mock.detections_case_9)
    for visits in (2, 3, 6):
        detections, truth = simulate(1200, np.random.default_rng(7), visits=visits)
        yield calibration_row(f"{visits} visits", eecsql.classify(detections).main, truth)
    yield from campaigns(mock)


def _speed(detections: pl.DataFrame) -> Iterator[Row]:
    budget, planets = one_image_seconds() / 10, detections.partition_by("name")[:650:13]
    for visits in (2, 3, 6):
        times = np.array([cpu_seconds(partial(eecsql.classify, rows.head(visits)), 1) for rows in planets])
        note = f"slowest of {times.size}: {times.max():.2f} s; {(times > budget).sum()} over the target"
        yield Row(
            f"`classify`, one planet, {visits} visits", f"{np.median(times):.2f} s", f"{budget:.2f} s", note
        )
    times = np.array([cpu_seconds(partial(eecsql.plan, rows), 1) for rows in planets])
    yield Row(
        "`plan`, one planet, 6 visits",
        f"{np.median(times):.2f} s",
        "about 1 s",
        f"slowest: {times.max():.1f} s",
    )


def campaigns(mock: Results) -> Iterator[Row]:
    """Revisits until half the EECs are above 80%."""
    reached = mock.revisit_efficiency.filter(pl.col("eec_fraction") >= 0.5)
    needed = dict(reached.group_by("case_id").agg(pl.min("revisits_per_target")).rows())
    fixed, planned = (needed.get(case, float("nan")) for case in (9, 10))
    note = f"{planned:.2f} and {fixed:.2f} revisits a target; {mock.survey_cases['eecs'][0]} EECs"
    yield Row(
        "Revisits for half the EECs above 80%, planned over fixed", f"{planned / fixed:.2f}", "0.5", note
    )
