"""`eecsql coverage`."""

from typing import Annotated

import typer

import eecsql
from eecsql.cli.options import Format, Out, Overwrite, Scheduler, Seed, WorkerCount, executor
from eecsql.cli.output import show

_ECCENTRICITIES = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
_FRACTIONS = [0.15]
_PRIORS = ["uniform", "observable"]
_SHOWN = (
    *("prior", "coverage_fraction", "ecc", "trials", "ecc_held", "period_held", "inc_held", "tp_held"),
    *("all_held", "ecc_bias", "unconverged"),
)


def coverage(
    ecc: Annotated[
        list[float], typer.Option(metavar="E", help="A true eccentricity. May be repeated.")
    ] = _ECCENTRICITIES,
    fraction: Annotated[
        list[float], typer.Option(metavar="F", help="The share of the period observed. May be repeated.")
    ] = _FRACTIONS,
    prior: Annotated[
        list[str], typer.Option(metavar="NAME", help="The prior of the fits. May be repeated.")
    ] = _PRIORS,
    trials: Annotated[int, typer.Option(metavar="N", help="Simulated data sets for each case.")] = 100,
    period: Annotated[float, typer.Option(metavar="YEARS", help="The true period.")] = 200.0,
    inc: Annotated[float, typer.Option(metavar="DEG", help="The true inclination.")] = 60.0,
    aop: Annotated[
        float | None, typer.Option(metavar="DEG", help="The argument of periastron.  [default: random]")
    ] = None,
    node: Annotated[
        float | None, typer.Option(metavar="DEG", help="The node's position angle.  [default: random]")
    ] = None,
    periastron: Annotated[float, typer.Option(metavar="YEAR", help="The date of periastron.")] = 2150.0,
    start: Annotated[float, typer.Option(metavar="YEAR", help="The date of the first visit.")] = 2021.0,
    mass: Annotated[float, typer.Option(metavar="MSUN", help="The total mass, held fixed.")] = 0.68,
    parallax: Annotated[float, typer.Option(metavar="MAS", help="The parallax, held fixed.")] = 25.0,
    error: Annotated[float, typer.Option(metavar="MAS", help="The error of each offset.")] = 1.0,
    step: Annotated[float, typer.Option(metavar="F", help="Time between visits, in periods.")] = 0.01,
    samples: Annotated[int, typer.Option(metavar="N", help="Effectively independent draws in a fit.")] = 500,
    out: Out = None,
    overwrite: Overwrite = False,
    format: Format = "table",
    seed: Seed = 0,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
) -> None:
    """Fit simulated arcs, and count how often the 68% intervals hold the truth.

    The defaults give Figure 13 of Do O et al. (2023), in 1,800 fits.

    \b
    Example:
      eecsql coverage --ecc 0.5 --fraction 0.05 --fraction 0.15 --trials 20
    """
    with executor(workers, scheduler) as pool:
        results = eecsql.coverage(
            ecc=ecc,
            fraction=fraction,
            prior=prior,
            trials=trials,
            period=period,
            inc=inc,
            aop=aop,
            node=node,
            periastron=periastron,
            start=start,
            mass=mass,
            parallax=parallax,
            error=error,
            step=step,
            samples=samples,
            seed=seed,
            workers=pool,
            out=out,
            overwrite=overwrite,
        )
    show(results.main, format, _SHOWN)
