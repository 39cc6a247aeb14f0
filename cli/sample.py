"""`eecsql sample`."""

from typing import Annotated

import typer

import eecsql
from eecsql.cli.options import Format, Out, Overwrite, Scheduler, Seed, WorkerCount, executor
from eecsql.cli.output import show
from eecsql.cli.prior_options import PriorName


def sample(
    count: Annotated[int, typer.Option(metavar="N", help="How many planets to draw.")] = 100_000,
    star: Annotated[
        str | None, typer.Option(metavar="NAME", help="A catalog star.  [default: the Sun at 10 pc]")
    ] = None,
    distance: Annotated[float | None, typer.Option(metavar="PC", help="The star's distance.")] = None,
    star_mass: Annotated[float | None, typer.Option(metavar="MSUN", help="The star's mass.")] = None,
    luminosity: Annotated[float | None, typer.Option(metavar="LSUN", help="The star's luminosity.")] = None,
    teff: Annotated[float | None, typer.Option(metavar="K", help="The star's temperature.")] = None,
    prior: PriorName = "bixel2020",
    band: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Add contrasts in a band, such as uv or 500_600nm. May repeat."),
    ] = None,
    format: Format = "table",
    seed: Seed = 0,
    out: Out = None,
    overwrite: Overwrite = False,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
) -> None:
    """Draw planets from the prior around one star.

    Prints their shares by size class and zone; --out keeps the planets as prior_samples.

    \b
    Example:
      eecsql sample --count 1000000 --distance 15 --out prior
    """
    with executor(workers, scheduler) as pool:
        results = eecsql.sample(
            count,
            star=star,
            distance_pc=distance,
            star_mass_msun=star_mass,
            star_luminosity_lsun=luminosity,
            star_teff_k=teff,
            prior=prior,
            bands=band or (),
            seed=seed,
            workers=pool,
            out=out,
            overwrite=overwrite,
        )
    show(results.main, format)
