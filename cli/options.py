"""Options that several commands share. Defaults: `format: Format = "table"`, `seed: Seed = 0`, else None."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer

from eecsql.errors import InputError

FormatName = Literal["table", "csv", "json"]

Out = Annotated[Path | None, typer.Option("--out", metavar="DIR", help="Keep every table in this folder.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results in --out.")]
Format = Annotated[FormatName, typer.Option("--format", help="How to print the main table.")]
Seed = Annotated[int, typer.Option("--seed", metavar="N", min=0, help="One seed always gives one answer.")]
WorkerCount = Annotated[
    int | None, typer.Option("--workers", metavar="N", min=1, help="Processes to use.  [default: all cores]")
]
Scheduler = Annotated[
    str | None,
    typer.Option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, as in tcp://HOST:8786."),
]


@contextmanager
def executor(workers: int | None, scheduler: str | None) -> Iterator[int | Executor | None]:
    """Yield what to pass as `workers=`."""
    if scheduler is None:
        yield workers
        return
    if workers is not None:
        raise InputError("Give --workers for this machine or --scheduler for a cluster, not both.")
    from eecsql.jobs.cluster import dask_executor

    with dask_executor(scheduler) as cluster:
        yield cluster
