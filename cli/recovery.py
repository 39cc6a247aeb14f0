"""`eecsql recovery`."""

from typing import Annotated

import typer

import eecsql
from eecsql.cli.options import Format, Out, Overwrite, Scheduler, Seed, WorkerCount, executor
from eecsql.cli.output import show
from eecsql.cli.population import Hyperprior

_POPULATIONS = ["kipping2013", "bowler2020"]
_SIZES = [10, 20, 50, 100]
_SHOWN = ("population", "companions", "method", "alpha", "alpha_lo", "alpha_hi", "beta", "beta_lo", "beta_hi")


def recovery(
    population: Annotated[
        list[str],
        typer.Option(metavar="NAME|beta:A,B", help="The true distribution. May be repeated."),
    ] = _POPULATIONS,
    size: Annotated[
        list[int], typer.Option(metavar="N", help="Companions in a sample. May be repeated.")
    ] = _SIZES,
    error: Annotated[float, typer.Option(metavar="E", help="The Gaussian error of each eccentricity.")] = 0.0,
    method: Annotated[
        list[str] | None,
        typer.Option(metavar="hierarchical|bootstrap", help="[default: bootstrap; both with an --error]"),
    ] = None,
    hyperprior: Hyperprior = "log-uniform",
    trials: Annotated[
        int | None,
        typer.Option(metavar="N", help="[default: 20000 for the bootstrap without an --error, else 200]"),
    ] = None,
    out: Out = None,
    overwrite: Overwrite = False,
    format: Format = "table",
    seed: Seed = 0,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
) -> None:
    """Test the population methods on simulated samples.

    Prints the median, 16th and 84th percentiles of the estimates, and how often a trial's 68% interval holds
    the truth. The defaults give Tables 4 and 5 of Do O et al. (2023).

    \b
    Example:
      eecsql recovery --population kipping2013 --size 50 --error 0.2
    """
    with executor(workers, scheduler) as pool:
        results = eecsql.recovery(
            population,
            size=size,
            error=error,
            method=method or None,
            hyperprior=hyperprior,
            trials=trials,
            seed=seed,
            workers=pool,
            out=out,
            overwrite=overwrite,
        )
    rates = ("alpha_held", "beta_held") if results.main["alpha_held"].count() else ()
    show(results.main, format, (*_SHOWN, *rates, "failed_fits"))
