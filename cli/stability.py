"""`eecsql stability`."""

from typing import Annotated

import typer

import eecsql
from eecsql.cli.options import Format, Out, Overwrite, Scheduler, Seed, WorkerCount, executor
from eecsql.cli.output import show
from eecsql.errors import InputError


def stability(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[DIR|FILE|COMPANION]...",
            help="Results of fit, orbitize HDF5 files, tables of orbits, or names from the catalog.  "
            "[default: HD 1160, for 120 Myr]",
        ),
    ] = None,
    age: Annotated[float | None, typer.Option(metavar="MYR", help="How long the orbits must last.")] = None,
    companion_mass: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=MJUP", help="May be repeated.  [default: the posterior's, or the catalog's]"
        ),
    ] = None,
    star_mass: Annotated[
        float | None, typer.Option(metavar="MSUN", help="[default: from the innermost companion's fit]")
    ] = None,
    draws: Annotated[
        int | None, typer.Option(metavar="N", help="Sets of orbits from the posteriors.  [default: 100]")
    ] = None,
    per_bin: Annotated[
        int | None, typer.Option(metavar="N", help="Instead, this many sets in each cell of the map.")
    ] = None,
    bins: Annotated[
        int, typer.Option(metavar="N", help="Eccentricity bins along each side of the map.")
    ] = 10,
    megno_limit: Annotated[float, typer.Option(metavar="Y", help="The highest MEGNO of a stable set.")] = 2.5,
    estimate: Annotated[
        bool, typer.Option("--estimate", help="Print the cost, and integrate nothing.")
    ] = False,
    out: Out = None,
    overwrite: Overwrite = False,
    format: Format = "table",
    seed: Seed = 0,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
) -> None:
    """Integrate orbits of several companions, and map the share that stays stable by eccentricity.

    Needs REBOUND: pip install 'eecsql[stability]'.

    \b
    Example:
      eecsql stability "HR 8799 c" "HR 8799 d" --companion-mass "HR 8799 d=8" --age 1 --out pair
    """
    with executor(workers, scheduler) as pool:
        results = eecsql.stability(
            *sources or (),
            age=age,
            companion_mass=dict(map(_named_mass, companion_mass or ())),
            star_mass=star_mass,
            draws=draws,
            per_bin=per_bin,
            bins=bins,
            megno_limit=megno_limit,
            estimate=estimate,
            seed=seed,
            workers=pool,
            out=out,
            overwrite=overwrite,
        )
    show(results.main, format)
    for row in () if estimate else results.stability_fates.iter_rows(named=True):
        typer.echo(
            f"{row['fate']}: {row['sets']:,} of the sets, {row['share']:.1%} of the posterior", err=True
        )


def _named_mass(text: str) -> tuple[str, float]:
    name, _, mass = text.rpartition("=")
    try:
        if name.strip():
            return name.strip(), float(mass)
    except ValueError:
        pass
    raise InputError(f'--companion-mass takes a name and Jupiter masses, as in "HR 8799 d=8", not {text!r}.')
