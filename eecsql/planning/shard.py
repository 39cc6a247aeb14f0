"""For some candidates: where each stands, how it got there, and what each next step would bring."""

from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl

from eecsql.classification.engine import classify_rows
from eecsql.classification.observables import OBSERVABLES, band_contrast, bands_in
from eecsql.jit import Floats
from eecsql.jobs.streams import stream
from eecsql.observing.cases import load_cases
from eecsql.observing.telescope import Telescope
from eecsql.planning.dates import visit_gains
from eecsql.planning.forecast import Forecaster
from eecsql.priors.prior import Prior
from eecsql.priors.stars import star_normals
from eecsql.tables.database import query
from eecsql.tables.frames import with_blanks

MEASUREMENTS = ("rv", "wobble", "colours")
_TRIALS = 256
_FINEST = 0.005  # more draws than this precision gives would add time and nothing else


class Request(NamedTuple):
    """What a plan is asked, the same for every shard."""

    prior: Prior
    telescope: Telescope
    start_mjd: float | None
    waits_days: Floats
    rv_err_cms: float
    wobble_err_uas: float
    precision: float
    seed: int


def plan_shard(request: Request, detections: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """The tables `verdicts`, `visit_history`, `visit_gains` and `measurement_gains`."""
    prior, seed = request.prior, request.seed
    verdicts = classify_rows(detections, prior, seed, request.precision)["verdicts"]
    tables = {"verdicts": verdicts, "visit_history": _history(detections, request)}
    rows = _oriented(detections.filter(pl.col("name").is_in(verdicts.drop_nulls("p_eec")["name"].implode())))
    draws = _draws(rows, prior, request) if rows.height else pl.DataFrame()
    if draws.height:
        starts = dict.fromkeys(rows["name"], request.start_mjd)
        tables["visit_gains"] = visit_gains(
            draws, starts, request.waits_days, request.telescope, _TRIALS, seed
        )
        tables["measurement_gains"] = _other_gains(rows, draws, request)
        typical = query(
            "select name, weighted_avg(contrast, weight) as typical_contrast from draws group by name",
            draws=draws,
        )
        tables["verdicts"] = verdicts.join(typical, "name", "left", maintain_order="left")
    return tables


def _draws(rows: pl.DataFrame, prior: Prior, request: Request) -> pl.DataFrame:
    precision = min(max(request.precision, _FINEST), 0.01)
    return classify_rows(rows, prior, request.seed, precision, draws=True)["planet_draws"]


def _oriented(rows: pl.DataFrame) -> pl.DataFrame:
    """An image always shows the position angle. Where a table omits it, any angle serves as the zero."""
    angles = ("pa_deg", "ra_offset_mas", "disk_node_deg", "disk_pa_deg")
    rows = with_blanks(rows, *angles, "pa_err_deg", "sep_mas", "sep_err_mas")
    placed = pl.col("sep_mas").is_not_null()
    unoriented = pl.all_horizontal(pl.col(angles).is_null()).all().over("name")
    zero = unoriented & placed & (placed.cum_sum().over("name") == 1)
    return rows.with_columns(
        pa_deg=pl.when(zero).then(0.0).otherwise("pa_deg"),
        pa_err_deg=pl.when(zero)
        .then((pl.col("sep_err_mas") / pl.col("sep_mas")).degrees())
        .otherwise("pa_err_deg"),
    )


def _history(detections: pl.DataFrame, request: Request) -> pl.DataFrame:
    """The probability after each date, from the visits up to it and all that is known of the planet as a whole."""
    observables = [*OBSERVABLES, *map(band_contrast, bands_in(detections.columns))]
    dated = [name for o in observables if o.dated for name in (o.value, o.max) if name in detections.columns]
    rows = with_blanks(detections, "epoch_mjd").with_columns(
        visits=pl.col("epoch_mjd").rank("dense").over("name").fill_null(1).cast(pl.Int64),
        missed=pl.all_horizontal(True, *(pl.col(o.value).is_null() for o in observables if o.value in dated)),
    )
    steps = []
    for count in rows["visits"].unique().sort():
        latest = rows.filter(visits=count).group_by("name", maintain_order=True)
        newest = latest.agg(pl.col("visits").first(), pl.col("epoch_mjd").max(), pl.col("missed").all())
        known = rows.filter(pl.col("visits") <= count, pl.col("name").is_in(newest["name"].implode()))
        verdicts = classify_rows(known, request.prior, request.seed, request.precision)["verdicts"]
        steps.append(newest.join(verdicts.select("name", "p_eec", "p_eec_err", "status"), "name"))
    return pl.concat(steps).sort("name", "visits")


def _other_gains(rows: pl.DataFrame, draws: pl.DataFrame, request: Request) -> pl.DataFrame:
    """Colours can only tell something if albedos follow the analogues, so their forecast assumes that."""
    prior, telescope = request.prior, request.telescope
    velocity = load_cases([{"base": 2, "rv_k_err_cms": request.rv_err_cms}])[0]
    model = "uniform" if prior.albedo.model == "uniform" else "analogue"
    coloured_prior = msgspec.structs.replace(prior, albedo=msgspec.structs.replace(prior.albedo, model=model))
    with_bands = with_blanks(rows, *(band_contrast(band).value for band in telescope.bands))
    coloured = _draws(with_bands, coloured_prior, request).partition_by("name", as_dict=True)
    teffs = dict(zip(rows["name"], star_normals(rows, prior.star)["teff"], strict=True))

    outcomes = []
    for key, own in draws.group_by("name", maintain_order=True):
        name = str(key[0])
        forecaster = Forecaster(own, _TRIALS, rng := stream(request.seed, "measurements", name))
        after = np.array([forecaster.radial_velocity(velocity), forecaster.wobble(request.wobble_err_uas)])
        outcomes.append(forecaster.table(after).with_columns(name=pl.lit(name)))
        if key in coloured:
            forecaster = Forecaster(coloured[key], _TRIALS, rng)
            after = forecaster.colours(telescope, teffs[name])
            outcomes.append(forecaster.table(after).with_columns(pl.col("option") + 2, name=pl.lit(name)))
    gains = query("from expected_gains(outcomes)", outcomes=pl.concat(outcomes))
    return gains.with_columns(pl.Series("option", MEASUREMENTS).gather(gains["option"])).rename(
        {"option": "measurement"}
    )
