"""`population`: the Beta distribution of eccentricity behind many orbit posteriors."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from eecsql.errors import InputError
from eecsql.jit import Floats
from eecsql.jobs.run import Out, Run, Workers
from eecsql.jobs.streams import stream
from eecsql.populations import comparisons
from eecsql.populations.families import Hyperprior
from eecsql.populations.methods import METHODS, Bootstrap, Hierarchical, Shapes, estimator
from eecsql.populations.options import Inputs, inputs_in, one_or_more
from eecsql.populations.sources import Posteriors, catalog_posteriors, read_posteriors
from eecsql.populations.subsamples import WHOLE, choose, subsamples
from eecsql.tables.checks import check_count
from eecsql.tables.database import query
from eecsql.tables.names import listing, match_name
from eecsql.tables.results import Results

MOST_SAMPLES = 200_000
FEWEST_EFFECTIVE_DRAWS = 30
_NEAR_LIMIT, _TOLERATED_SHARE = 1.5, 0.025  # a factor in alpha or beta; a share of the draws

_log = logging.getLogger("eecsql")


@dataclass(frozen=True)
class _Request:
    method: str
    hyperprior: Hyperprior
    where: str | None
    splits: list[str]
    leave_one_out: bool
    samples: int
    seed: int


def population(
    *sources: Inputs,
    method: str = "hierarchical",
    hyperprior: str = "log-uniform",
    prior: str | Sequence[str] = (),
    published: bool = False,
    fit_prior: str | None = None,
    where: str | None = None,
    split: str | Sequence[str] = (),
    leave_one_out: bool = False,
    compare: Inputs = (),
    samples: int = 20_000,
    seed: int = 0,
    workers: Workers = None,
    out: Out = None,
    overwrite: bool = False,
) -> Results:
    """Infer alpha and beta from results of `fit`, orbitize HDF5 files, or tables of `companion, ecc` draws.

    With no sources it takes the 21 companions of Do Ó et al. (2023): fitted here under each `prior` (default:
    both) where the catalog has astrometry, or from their `published` draws alone. `fit_prior` is the prior
    on e of files that do not record one. `where` and each `split` are SQL conditions on `population_members`;
    the splits `mass` and `separation` are the paper's. `samples` is the number of draws of alpha and beta.
    """
    request = _Request(
        match_name(method, METHODS, "method"),
        Hyperprior.parse(hyperprior),
        where,
        one_or_more("split", split, 0),
        leave_one_out,
        check_count("samples", samples, 100, MOST_SAMPLES),
        seed,
    )
    given, priors = inputs_in(sources), one_or_more("prior", prior, 0)
    _refuse_idle_options(request, bool(given), bool(priors), published, fit_prior)
    others = comparisons.read_shapes(inputs_in(compare))
    settings = {
        **vars(request),
        "hyperprior": hyperprior,
        "prior": priors,
        "published": published,
        "fit_prior": fit_prior,
    }
    with Run("population", main="population_fits", settings=settings, out=out, overwrite=overwrite) as run:
        if given:
            sets = [read_posteriors(given, fit_prior, needs_prior=request.method == "hierarchical")]
        else:
            sets = catalog_posteriors(priors, published, seed, workers)
        references = {"published": comparisons.published_shapes(seed), "other": others}
        for name, draws in (references["published"] | others).items():
            run.add("population_references", Shapes(draws).frame(name, "reference").drop("method"))
        for number, posteriors in enumerate(sets):
            suffix = f" ({posteriors.prior} prior)" if number else ""
            whole = _analyse(run, request, posteriors, suffix, references)
            references["prior"] = {WHOLE: whole}
        return run.finish()


def _refuse_idle_options(
    request: _Request, given: bool, priors: bool, published: bool, fit_prior: str | None
) -> None:
    if given and (priors or published):
        raise InputError("prior and published apply to the catalog. For your own files, see fit prior.")
    if priors and published:
        raise InputError("The published draws are not fitted again, so they take no prior.")
    if fit_prior is not None and not given:
        raise InputError("fit prior describes your own files. For the catalog, choose a prior.")
    if request.method == "bootstrap" and (fit_prior or request.hyperprior != Hyperprior.parse("log-uniform")):
        raise InputError("The bootstrap has no hyperprior and divides out no fit prior; use hierarchical.")


def _analyse(
    run: Run, request: _Request, posteriors: Posteriors, suffix: str, references: dict[str, dict[str, Floats]]
) -> Floats:
    """Add every table's rows for one set of posteriors. Returns the draws for the whole set."""
    described = query(
        "from member_summary(draws, origins)", draws=posteriors.draws, origins=posteriors.origins
    )
    members = choose(described, request.where)
    draws = posteriors.draws.filter(pl.col("companion").is_in(members["companion"].implode()))
    chosen = subsamples(members, request.splits, request.leave_one_out)
    fitter = estimator(request.method, draws, request.hyperprior)
    shapes = {
        name + suffix: _fit_sample(run, request, fitter, name + suffix, companions, posteriors.prior)
        for name, companions in chosen.companions.items()
    }
    pairs = [(kind, sample + suffix, other + suffix) for kind, sample, other in chosen.pairs]
    for kind, populations in references.items():
        pairs += [(kind, WHOLE + suffix, other) for other in populations]
        shapes.update(populations)
    run.add("population_comparisons", comparisons.compare(pairs, shapes, request.seed))
    run.add("population_members", members.insert_column(1, pl.lit(posteriors.prior).alias("prior")))
    run.add("population_draws", draws.insert_column(1, pl.lit(posteriors.prior).alias("prior")))
    return shapes[WHOLE + suffix]


def _fit_sample(
    run: Run,
    request: _Request,
    fitter: Hierarchical | Bootstrap,
    sample: str,
    companions: list[str],
    prior: str,
) -> Floats:
    shapes = fitter.fit(companions, request.samples, stream(request.seed, "population", sample))
    if not shapes.draws.size:
        raise InputError(
            f"No Beta distribution fits {sample!r}: its companions all have the same eccentricity."
        )
    frame = shapes.frame(sample, request.method)
    summary = query("from population_summary(shapes)", shapes=frame)
    membership = _membership(fitter, companions, summary)
    scarce = membership.filter(pl.col("status") != "ok")["companion"].to_list()
    status = _status(request, shapes, scarce)
    if status != "ok":
        _log.warning("Sample %r: %s%s.", sample, status, f" for {listing(scarce)}" if scarce else "")
    run.add("population_samples", frame)
    run.add("population_membership", membership.insert_column(0, pl.lit(sample).alias("sample")))
    run.add(
        "population_fits",
        summary.with_columns(
            *(
                (pl.col(f"{name}_mc_err") ** 2 + (pl.col(name) * relative) ** 2).sqrt()
                for name, relative in zip(("alpha", "beta"), shapes.relative_errors, strict=True)
            ),
            prior=pl.lit(prior),
            companions=len(companions),
            failed_fits=shapes.failed,
            status=pl.lit(status),
        ),
    )
    return shapes.draws


def _membership(
    fitter: Hierarchical | Bootstrap, companions: list[str], summary: pl.DataFrame
) -> pl.DataFrame:
    """Each companion's effective number of draws once they are reweighted. The bootstrap reweights none."""
    if isinstance(fitter, Hierarchical):
        bins = fitter.bins.filter(pl.col("companion").is_in(companions))
        sizes = query("from reweighted_ess(bins, $1, $2)", summary.select("alpha", "beta").row(0), bins=bins)
    else:
        sizes = pl.DataFrame({"companion": companions}).with_columns(ess=pl.lit(None, pl.Float64))
    scarce = pl.col("ess") < FEWEST_EFFECTIVE_DRAWS
    return sizes.with_columns(status=pl.when(scarce).then(pl.lit("too few draws")).otherwise(pl.lit("ok")))


def _status(request: _Request, shapes: Shapes, scarce: list[str]) -> str:
    low, high = request.hyperprior.limits
    near_limit = ((shapes.draws < low * _NEAR_LIMIT) | (shapes.draws > high / _NEAR_LIMIT)).any(axis=0)
    problems = {
        f"{shapes.failed:,} fits failed": shapes.failed > 0,
        "leans on the hyperprior's limit": request.method == "hierarchical"
        and np.mean(near_limit) > _TOLERATED_SHARE,
        "too few reweighted draws": bool(scarce),
    }
    return "; ".join(problem for problem, found in problems.items() if found) or "ok"
