"""Noisy measurements of mock planets, in the columns that `classify` reads."""

from collections.abc import Callable

import numpy as np
import polars as pl

from eecsql.classification.observables import OBSERVABLES, Observable, band_contrast
from eecsql.jit import Floats
from eecsql.observing.cases import Case
from eecsql.observing.telescope import Telescope
from eecsql.priors.prior import DiskPrior
from eecsql.priors.stars import STAR_FIELDS
from eecsql.tables.frames import with_blanks

# Unit normals, one a planet, by what they are for. Cases share them, so their differences are not noise.
Noise = Callable[[str], Floats]

FIRST_EPOCH_MJD = 66000.0
_LIMIT_SIGMAS = 2.0
_BY_STEM = {o.stem: o for o in OBSERVABLES}


def first_visit(
    planets: pl.DataFrame,
    stars: pl.DataFrame,
    case: Case,
    telescope: Telescope,
    disk: DiskPrior,
    noise: Noise,
) -> pl.DataFrame:
    """The discovery image, and all that the case knows of each planet as a whole."""

    def measured(stem: str, err: float | pl.Expr | None, found: pl.Expr | None = None) -> list[pl.Expr]:
        o = _BY_STEM[stem]
        return [] if err is None else _noisy(o, pl.col(o.value), err, noise, found)

    def fraction(stem: str, share: float | None) -> pl.Expr | None:
        return None if share is None else share * pl.col(_BY_STEM[stem].value)

    def reflex(stem: str, err: float | None) -> list[pl.Expr]:
        o = _BY_STEM[stem]
        return [] if err is None else _value_or_limit(o, err, pl.col(o.value) >= err, noise)

    has_orbit = pl.col("rv_k_cms") >= (case.rv_k_err_cms or 0.0)
    columns = [
        *_image(planets, case, telescope, noise, offsets=case.disk_err_deg is not None or case.visits > 1),
        *reflex("rv_k", case.rv_k_err_cms if case.use_k else None),
        *measured("period", fraction("period", case.period_err_fraction), has_orbit),
        *measured("mean_anomaly", case.mean_anomaly_err_deg, has_orbit),
        *measured("sma", fraction("sma", case.sma_err_fraction)),
        *measured("ecc", case.ecc_err),
        *measured("phase_angle", case.phase_angle_err_deg),
        *reflex("wobble", case.wobble_err_uas),
    ]
    if case.disk_err_deg is not None:
        columns += _disk(case.disk_err_deg, disk, noise)
    if case.visits > 1:
        columns.insert(0, pl.lit(FIRST_EPOCH_MJD).alias("epoch_mjd"))
    known = [stars[name] for name in STAR_FIELDS if stars[name].count()]
    return planets.select("name", *known, *columns)


def revisit(
    planets: pl.DataFrame, epochs_mjd: Floats, case: Case, telescope: Telescope, noise: Noise
) -> pl.DataFrame:
    """Another image of planets as they stand on those dates, or the limits of a visit that saw nothing."""
    light = (
        band_contrast(telescope.bands[len(telescope.bands) // 2]) if case.colours else _BY_STEM["contrast"]
    )
    seen = planets.select(telescope.sees(pl.col("sep_mas"), pl.col(light.value))).to_series()
    image = with_blanks(planets.select(_image(planets, case, telescope, noise, offsets=True)), light.max)
    return image.select(
        planets["name"],
        pl.Series("epoch_mjd", epochs_mjd),
        pl.when(seen).then(pl.all()),
        iwa_mas=pl.when(~seen).then(telescope.iwa_mas),
        owa_mas=pl.when(~seen).then(telescope.owa_mas),
    ).with_columns(
        pl.coalesce(pl.when(~seen).then(max(telescope.contrast_floor, 1e-30)), light.max).alias(light.max)
    )


def _noisy(
    o: Observable, true: pl.Expr, err: float | pl.Expr, noise: Noise, found: pl.Expr | None = None
) -> list[pl.Expr]:
    value = true + err * pl.lit(noise(o.stem))
    value = value % o.cycle if o.cycle else value
    kept = pl.when(pl.lit(True) if found is None else found)
    return [kept.then(value).alias(o.value), kept.then(err).alias(o.err)]


def _value_or_limit(o: Observable, err: float | pl.Expr, found: pl.Expr, noise: Noise) -> list[pl.Expr]:
    return [
        *_noisy(o, pl.col(o.value), err, noise, found),
        pl.when(~found).then(_LIMIT_SIGMAS * err).alias(o.max),
    ]


def _image(
    planets: pl.DataFrame, case: Case, telescope: Telescope, noise: Noise, offsets: bool
) -> list[pl.Expr]:
    snr, centroid = case.snr or telescope.snr, case.centroid_err_mas or telescope.centroid_err_mas
    if offsets:
        columns = _noisy(_BY_STEM["ra_offset"], pl.col("ra_mas"), centroid, noise)
        columns += _noisy(_BY_STEM["dec_offset"], pl.col("dec_mas"), centroid, noise)
    else:
        sep, err = _noisy(_BY_STEM["sep"], pl.col("sep_mas"), centroid, noise)
        columns = [sep.abs(), err]
    if not case.colours:
        return columns + _noisy(_BY_STEM["contrast"], pl.col("contrast"), pl.col("contrast") / snr, noise)
    # Photon noise: the bands share the squared signal-to-noise ratio as they share the photons.
    bands = [band_contrast(band) for band in telescope.bands]
    photons = planets.select(o.value for o in bands).to_numpy().T * telescope.starlight(
        planets["star_teff_k"].to_numpy()
    )
    for o, band_snr in zip(bands, snr * np.sqrt(photons / photons.sum(axis=0)), strict=True):
        columns += _value_or_limit(
            o, pl.col(o.value) / pl.lit(band_snr), pl.lit(band_snr) >= _LIMIT_SIGMAS, noise
        )
    return columns


def _disk(err_deg: float, scatter: DiskPrior, noise: Noise) -> list[pl.Expr]:
    """The disk's plane strays from the planet's, and is then measured. Noise may carry a cosine past 1."""
    inc = pl.col("inc_deg").radians()
    cos_inc = inc.cos() + scatter.cos_inc_scatter * pl.lit(noise("cos_inc_scatter"))
    node = pl.col("node_deg") + scatter.node_scatter_deg * pl.lit(noise("node_scatter"))
    return [
        *_noisy(_BY_STEM["disk_cos_inc"], cos_inc, inc.sin() * np.radians(err_deg), noise),
        *_noisy(_BY_STEM["disk_node"], node, err_deg, noise),
    ]
