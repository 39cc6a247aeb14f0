"""`eecsql survey`."""

from typing import Annotated

import typer

import eecsql
from eecsql.cli.options import Format, Out, Overwrite, Scheduler, Seed, WorkerCount, executor
from eecsql.cli.output import show
from eecsql.cli.prior_options import Eccentricity, Precision, PriorName, SkipBad, TelescopeName

_SHOWN = (
    "case_id",
    "label",
    "planets",
    "eecs",
    "mean_p_eec",
    "mean_p_eec_err",
    "days_saved",
    "days_saved_err",
)


def survey(
    case: Annotated[
        list[str] | None,
        typer.Option(metavar="N|FILE.toml", help="A case to run. May repeat.  [default: 1 to 7]"),
    ] = None,
    scale: Annotated[float, typer.Option(metavar="X", help="Planets to make, in missions' worth.")] = 50.0,
    telescope: TelescopeName = "luvoir-a",
    stars: Annotated[
        str, typer.Option(metavar="NAME|FILE", help="luvoir-a, hpic, or your own list.")
    ] = "luvoir-a",
    quotas: Annotated[
        bool, typer.Option(help="Fill the telescope's yields, or follow the occurrence prior.")
    ] = True,
    prior: PriorName = "bixel2020",
    true_prior: Annotated[
        str | None,
        typer.Option(metavar="NAME|FILE.toml", help="The prior that makes the planets.  [default: --prior]"),
    ] = None,
    eccentricity: Eccentricity = None,
    precision: Precision = 0.01,
    hours: Annotated[
        float, typer.Option(metavar="H", help="Follow-up time for each target, in hours.")
    ] = 25.0,
    skip_bad: SkipBad = False,
    format: Format = "table",
    seed: Seed = 0,
    out: Out = None,
    overwrite: Overwrite = False,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
) -> None:
    """Run a mock survey: confidence, false positives and follow-up time.

    Cases: 1 one image, 2 radial velocity, 3 disk, 4 orbit, 5 orbit and mass, 6 colours, 7 orbit, mass and
    colours, 8 radial velocity with K ignored, 9 six visits 90 days apart, 10 six planned visits.

    \b
    Example:
      eecsql survey --case 1 --case 4 --scale 5 --out mock
    """
    with executor(workers, scheduler) as pool:
        results = eecsql.survey(
            case or range(1, 8),
            scale=scale,
            telescope=telescope,
            stars=stars,
            quotas=quotas,
            prior=prior,
            true_prior=true_prior,
            eccentricity=eccentricity,
            precision=precision,
            hours=hours,
            skip_bad=skip_bad,
            seed=seed,
            workers=pool,
            out=out,
            overwrite=overwrite,
        )
    show(results.main, format, _SHOWN)
