"""`eecsql classify`."""

from typing import Annotated

import typer

import eecsql
from eecsql.cli.options import Format, Out, Overwrite, Scheduler, Seed, WorkerCount, executor
from eecsql.cli.output import show
from eecsql.cli.prior_options import (
    Bands,
    DetectionsFile,
    Eccentricity,
    Precision,
    PriorName,
    SkipBad,
    named_bands,
)

_SHOWN = (
    "rank",
    "name",
    "p_eec",
    "p_eec_err",
    "p_terrestrial",
    "p_temperate",
    "radius_rearth",
    "sma_au",
    "status",
)


def classify(
    file: DetectionsFile,
    prior: PriorName = "bixel2020",
    precision: Precision = 0.01,
    band: Bands = None,
    eccentricity: Eccentricity = None,
    draws: Annotated[bool, typer.Option("--draws", help="Keep the weighted draws in --out.")] = False,
    skip_bad: SkipBad = False,
    format: Format = "table",
    seed: Seed = 0,
    out: Out = None,
    overwrite: Overwrite = False,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
) -> None:
    """Rank detections by their chance of being an exo-Earth candidate.

    A row needs distance_pc, star_mass_msun, star_luminosity_lsun and at least one measurement with its error,
    usually sep_mas, sep_err_mas, contrast (planet over star) and contrast_err. Rows that share a name are
    visits of one planet, with epoch_mjd, pa_deg and pa_err_deg.

    \b
    Example:
      eecsql classify example --out ranked
    """
    with executor(workers, scheduler) as pool:
        results = eecsql.classify(
            file,
            prior=prior,
            precision=precision,
            bands=named_bands(band),
            eccentricity=eccentricity,
            draws=draws,
            skip_bad=skip_bad,
            seed=seed,
            workers=pool,
            out=out,
            overwrite=overwrite,
        )
    show(results.main, format, _SHOWN)
