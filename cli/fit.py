"""`eecsql fit`."""

from typing import Annotated

import typer

import eecsql
from eecsql.cli.options import Format, Out, Overwrite, Scheduler, Seed, WorkerCount, executor
from eecsql.cli.output import show
from eecsql.errors import InputError

_SHOWN = (
    *("companion", "prior", "sma_au", "sma_lo_au", "sma_hi_au", "ecc", "ecc_lo", "ecc_hi", "inc_deg"),
    *("companion_mass_mjup", "ess", "rhat", "chi2", "n_values", "coverage_fraction", "status"),
)


def _repeated(metavar: str, text: str) -> object:
    return typer.Option(metavar=metavar, help=f"{text} May be repeated.")


def fit(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="FILE|COMPANION...", help="Tables of measurements, or names from the catalog."
        ),
    ] = None,
    all: Annotated[
        bool, typer.Option("--all", help="Fit every catalog companion that has astrometry.")
    ] = False,
    name: Annotated[
        str | None,
        typer.Option(
            metavar="TEXT",
            help="Join all sources under this name. A catalog name brings its mass and parallax.",
        ),
    ] = None,
    mass: Annotated[float | None, typer.Option(metavar="MSUN", help="The system's total mass.")] = None,
    mass_err: Annotated[float | None, typer.Option(metavar="MSUN", help="Its error; 0 fixes it.")] = None,
    parallax: Annotated[float | None, typer.Option(metavar="MAS", help="The parallax.")] = None,
    parallax_err: Annotated[float | None, typer.Option(metavar="MAS", help="Its error; 0 fixes it.")] = None,
    prior: Annotated[str, typer.Option(metavar="NAME", help="uniform or observable.")] = "uniform",
    limit: Annotated[
        list[str] | None,
        _repeated("ELEMENT=LOW:HIGH", "Limit an element, as in sma_au=5:200 or ecc=:0.3."),
    ] = None,
    star_rv: Annotated[list[str] | None, _repeated("FILE", "The star's velocities.")] = None,
    companion_rv: Annotated[
        list[str] | None, _repeated("FILE", "Velocities of companion minus star.")
    ] = None,
    jitter: Annotated[
        list[str] | None, _repeated("INSTRUMENT", "Fit an extra astrometric error for it, or for 'all'.")
    ] = None,
    plate_scale: Annotated[
        list[str] | None, _repeated("INSTRUMENT=ERR", "Fit its plate scale, known to this fraction.")
    ] = None,
    north_angle: Annotated[
        list[str] | None, _repeated("INSTRUMENT=DEG", "Fit its north angle, known to these degrees.")
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="Leave out later measurements.")] = None,
    sep_unit: Annotated[
        str | None, typer.Option(metavar="UNIT", help="mas or arcsec, where a file does not say.")
    ] = None,
    pa_unit: Annotated[
        str | None, typer.Option(metavar="UNIT", help="deg or rad, where a file does not say.")
    ] = None,
    skip_bad: Annotated[
        bool, typer.Option("--skip-bad", help="Go on without rows that have problems.")
    ] = False,
    samples: Annotated[int, typer.Option(metavar="N", help="Effectively independent draws.")] = 10_000,
    time_limit: Annotated[
        float,
        typer.Option(metavar="SECONDS", help="Stop a fit after about this long, and mark it unconverged."),
    ] = 120.0,
    out: Out = None,
    overwrite: Overwrite = False,
    format: Format = "table",
    seed: Seed = 0,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
) -> None:
    """Fit orbits to relative astrometry and radial velocities.

    Takes orbitize, orvara and Octofitter tables as they are.

    \b
    Examples:
      eecsql fit "GJ 504 b" --out gj504
      eecsql fit astrometry.csv --mass 1.2 --mass-err 0.1 --parallax 57 --prior observable
    """
    with executor(workers, scheduler) as pool:
        results = eecsql.fit(
            sources or [],
            all=all,
            name=name,
            mass=mass,
            mass_err=mass_err,
            parallax=parallax,
            parallax_err=parallax_err,
            prior=prior,
            limits={key: _range(text) for key, text in _assignments("--limit", limit).items()},
            star_rv=star_rv or [],
            companion_rv=companion_rv or [],
            jitter=jitter or [],
            plate_scale={
                key: _number(text) for key, text in _assignments("--plate-scale", plate_scale).items()
            },
            north_angle={
                key: _number(text) for key, text in _assignments("--north-angle", north_angle).items()
            },
            until=until,
            sep_unit=sep_unit,
            pa_unit=pa_unit,
            skip_bad=skip_bad,
            samples=samples,
            time_limit=time_limit,
            seed=seed,
            workers=pool,
            out=out,
            overwrite=overwrite,
        )
    show(results.main, format, [column for column in _SHOWN if results.main[column].count()])


def _assignments(option: str, texts: list[str] | None) -> dict[str, str]:
    found: dict[str, str] = {}
    for text in texts or ():
        key, _, value = text.rpartition("=")
        if not key or key in found:
            raise InputError(f"{option} takes NAME=VALUE, once for each name; not {text!r}.")
        found[key] = value
    return found


def _range(text: str) -> tuple[float | None, float | None]:
    low, colon, high = text.partition(":")
    if not colon:
        raise InputError(f"A limit is LOW:HIGH, where either may be blank; not {text!r}.")
    return _number(low) if low.strip() else None, _number(high) if high.strip() else None


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{text!r} is not a number.") from None
