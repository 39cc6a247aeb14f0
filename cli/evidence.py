"""`eecsql evidence`."""

from typing import Annotated

import typer

import eecsql
from eecsql.cli.options import Format, Out, Overwrite, Scheduler, Seed, WorkerCount, executor
from eecsql.cli.output import show
from eecsql.cli.prior_options import Bands, DetectionsFile, Precision, SkipBad, TelescopeName, named_bands


def evidence(
    file: DetectionsFile,
    prior: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME|FILE.toml", help="A prior; give two or more.  [default: the three built in]"
        ),
    ] = None,
    telescope: TelescopeName = "luvoir-a",
    precision: Precision = 0.01,
    band: Bands = None,
    skip_bad: SkipBad = False,
    format: Format = "table",
    seed: Seed = 0,
    out: Out = None,
    overwrite: Overwrite = False,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
) -> None:
    """Compare priors by how well they predict the detections.

    FILE is as for classify, and should hold all that the telescope found. Evidences are natural logarithms.
    The table rank_ranges shows how much each planet's rank depends on the prior.

    \b
    Example:
      eecsql evidence example --prior bixel2020 --prior sag13 --out checked
    """
    with executor(workers, scheduler) as pool:
        results = eecsql.evidence(
            file,
            *([prior] if prior else []),
            telescope=telescope,
            precision=precision,
            bands=named_bands(band),
            skip_bad=skip_bad,
            seed=seed,
            workers=pool,
            out=out,
            overwrite=overwrite,
        )
    show(results.main, format)
