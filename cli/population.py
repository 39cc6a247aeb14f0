"""`eecsql population`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import eecsql
from eecsql.cli.options import Format, Out, Overwrite, Scheduler, Seed, WorkerCount, executor
from eecsql.cli.output import show

Hyperprior = Annotated[
    str,
    typer.Option(
        metavar="NAME[:A,B]",
        help="The prior on alpha and on beta: log-uniform or uniform (low, high: 0.01,100), "
        "gaussian (mean, sd: 1,1), lognormal (mu, sigma: 0,1) or gamma (shape, scale: 2,1).",
    ),
]

_SHOWN = (
    *("sample", "method", "prior", "companions"),
    *("alpha", "alpha_lo", "alpha_hi", "beta", "beta_lo", "beta_hi", "status"),
)


def population(
    sources: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[DIR|FILE]...",
            help="Results of fit, orbitize HDF5 files, or tables of companion, ecc draws.  "
            "[default: the catalog]",
        ),
    ] = None,
    method: Annotated[
        Literal["hierarchical", "bootstrap"],
        typer.Option(help="bootstrap is Do O et al.'s method, which wide posteriors bias."),
    ] = "hierarchical",
    hyperprior: Hyperprior = "log-uniform",
    prior: Annotated[
        list[str] | None,
        typer.Option(
            metavar="uniform|observable", help="The prior for fits of the catalog.  [default: both]"
        ),
    ] = None,
    published: Annotated[
        bool, typer.Option("--published", help="Fit nothing: take the catalog's published draws.")
    ] = False,
    fit_samples: Annotated[
        int, typer.Option(metavar="N", help="Effectively independent draws in each fit of the catalog.")
    ] = 10_000,
    fit_prior: Annotated[
        str | None,
        typer.Option(
            metavar="uniform|linear|beta:A,B",
            help="The prior on e of files that do not record one.  [default: uniform, with a notice]",
        ),
    ] = None,
    where: Annotated[
        str | None, typer.Option(metavar="SQL", help="Keep the companions that meet this condition.")
    ] = None,
    split: Annotated[
        list[str] | None,
        typer.Option(metavar="mass|separation|SQL", help="Fit and compare two subsamples. May be repeated."),
    ] = None,
    leave_one_out: Annotated[
        bool, typer.Option("--leave-one-out", help="Fit again without each companion in turn.")
    ] = False,
    compare: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="DIR|FILE", help="Compare with earlier results, or a table of alpha, beta draws."
        ),
    ] = None,
    samples: Annotated[int, typer.Option(metavar="N", help="Draws of alpha and beta.")] = 20_000,
    out: Out = None,
    overwrite: Overwrite = False,
    format: Format = "table",
    seed: Seed = 0,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
) -> None:
    """Fit a Beta distribution to many companions' eccentricities.

    Prints the median, 16th and 84th percentiles of alpha and beta, and on stderr the consistency value P of
    each comparison (near 1: alike; under 0.01: different).

    \b
    Example:
      eecsql population --published --split mass --split "sep_au < 20" --out imaged
    """
    with executor(workers, scheduler) as pool:
        results = eecsql.population(
            *sources or (),
            method=method,
            hyperprior=hyperprior,
            prior=prior or (),
            published=published,
            fit_samples=fit_samples,
            fit_prior=fit_prior,
            where=where,
            split=split or (),
            leave_one_out=leave_one_out,
            compare=compare or (),
            samples=samples,
            seed=seed,
            workers=pool,
            out=out,
            overwrite=overwrite,
        )
    show(results.main, format, _SHOWN)
    for row in results.population_comparisons.iter_rows(named=True):
        value = f"P = {row['p_kde']:.3f} +-{row['p_kde_err']:.3f}, in ratios {row['p_ratio']:.3f}"
        typer.echo(f"{value}  {row['sample']} | {row['other']}", err=True)
