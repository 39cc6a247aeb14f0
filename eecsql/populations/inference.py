"""`population`: the Beta distribution of eccentricity behind many orbit posteriors."""

from collections.abc import Sequence

from eecsql.errors import InputError
from eecsql.jobs.run import Out, Run, Workers
from eecsql.populations import comparisons
from eecsql.populations.analysis import Request, analyse
from eecsql.populations.families import Hyperprior
from eecsql.populations.methods import METHODS, Shapes
from eecsql.populations.options import Inputs, inputs_in, one_or_more
from eecsql.populations.sources import catalog_posteriors, describe, read_posteriors
from eecsql.populations.subsamples import WHOLE, check_conditions
from eecsql.tables.checks import check_count
from eecsql.tables.names import match_name
from eecsql.tables.results import Results

MOST_SAMPLES = 200_000


def population(
    *sources: Inputs,
    method: str = "hierarchical",
    hyperprior: str = "log-uniform",
    prior: str | Sequence[str] = (),
    published: bool = False,
    fit_samples: int = 10_000,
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
    both) with `fit_samples` draws where the catalog has astrometry, or from their `published` draws alone.
    `fit_prior` is the prior on e of files that do not record one. `where` and each `split` are SQL conditions
    on `population_members`; the splits `mass` and `separation` are the paper's. `samples` is the number of
    draws of alpha and beta.
    """
    request = Request(
        match_name(method, METHODS, "method"),
        Hyperprior.parse(hyperprior),
        where,
        one_or_more("split", split, 0),
        leave_one_out,
        check_count("samples", samples, 100, MOST_SAMPLES),
        seed,
    )
    given, priors = inputs_in(sources), one_or_more("prior", prior, 0)
    _refuse_idle_options(request, bool(sources), bool(priors), published, fit_prior)
    check_conditions(describe(), request.where, request.splits)
    others = comparisons.read_shapes(inputs_in(compare))
    settings = {
        **vars(request),
        "hyperprior": hyperprior,
        "prior": priors,
        "published": published,
        "fit_samples": check_count("fit samples", fit_samples, 100, MOST_SAMPLES),
        "fit_prior": fit_prior,
    }
    with Run("population", main="population_fits", settings=settings, out=out, overwrite=overwrite) as run:
        if sources:
            sets = [read_posteriors(given, fit_prior, needs_prior=request.method == "hierarchical")]
        else:
            sets = catalog_posteriors(priors, published, fit_samples, seed, workers)
        references = {"published": comparisons.published_shapes(seed), "other": others}
        for name, draws in (references["published"] | others).items():
            run.add("population_references", Shapes(draws).frame(name, "reference").drop("method"))
        for number, posteriors in enumerate(sets):
            suffix = f" ({posteriors.prior} prior)" if number else ""
            whole = analyse(run, request, posteriors, suffix, references)
            references["prior"] = {WHOLE: whole}
        return run.finish()


def _refuse_idle_options(
    request: Request, given: bool, priors: bool, published: bool, fit_prior: str | None
) -> None:
    if given and (priors or published):
        raise InputError("prior and published apply to the catalog. For your own files, see fit prior.")
    if priors and published:
        raise InputError("The published draws are not fitted again, so they take no prior.")
    if fit_prior is not None and not given:
        raise InputError("fit prior describes your own files. For the catalog, choose a prior.")
    if request.method == "bootstrap" and (fit_prior or request.hyperprior != Hyperprior.parse("log-uniform")):
        raise InputError("The bootstrap has no hyperprior and divides out no fit prior; use hierarchical.")
