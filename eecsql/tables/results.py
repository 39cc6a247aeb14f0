"""A results folder, seen as a mapping from names to Polars frames. docs/results.md describes the format."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from eecsql.errors import InputError
from eecsql.tables.checks import check_path
from eecsql.tables.manifest import Manifest, read_manifest, run_id_of, table_file
from eecsql.tables.names import listing, suggestion
from eecsql.tables.staging import finish_interrupted_swap, staging_folder


class Results(Mapping[str, pl.DataFrame]):
    """The tables of one run, read on first use: `results["orbit_fits"]` or `results.orbit_fits`."""

    def __init__(self, path: Path, manifest: Manifest, keep_alive: object = None) -> None:
        self.path = path
        self.manifest = manifest
        self._keep_alive = keep_alive  # a temporary folder, which goes when this object does
        self._frames: dict[str, pl.DataFrame] = {}

    @property
    def command(self) -> str:
        """The command that made these tables."""
        return self.manifest["command"]

    @property
    def settings(self) -> dict[str, Any]:
        """Everything, besides the input tables, that decided the answer."""
        return self.manifest["settings"]

    @property
    def main(self) -> pl.DataFrame:
        """The table that the command prints."""
        return self[self.manifest["main"]]

    def file(self, name: str) -> Path:
        """The Parquet file of a table, once it is known still to belong to this run."""
        if name not in self:
            raise KeyError(self._no_table(name))
        path = table_file(self.path, name)
        if run_id_of(path) != self.manifest["run_id"]:
            raise InputError(f"{path} is missing or damaged, or has been replaced by another run.")
        return path

    def __getitem__(self, name: str) -> pl.DataFrame:
        if name not in self._frames:
            try:
                frame = pl.read_parquet(self.file(name), glob=False)
            except pl.exceptions.PolarsError as error:
                raise InputError(f"{table_file(self.path, name)} is damaged: {error}") from None
            self.file(name)  # nor was it replaced during the read
            self._frames[name] = frame
        return self._frames[name]

    def __getattr__(self, name: str) -> pl.DataFrame:
        if name.startswith("_") or name == "manifest":
            raise AttributeError(name)
        if name not in self:
            raise AttributeError(self._no_table(name))
        return self[name]

    def __contains__(self, name: object) -> bool:
        return name in self.manifest["tables"]

    def __iter__(self) -> Iterator[str]:
        return iter(self.manifest["tables"])

    def __len__(self) -> int:
        return len(self.manifest["tables"])

    def __eq__(self, other: object) -> bool:
        """Whether both hold the same tables, value for value."""
        if not isinstance(other, Results):
            return NotImplemented
        return set(self) == set(other) and all(self[name].equals(other[name]) for name in self)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def __repr__(self) -> str:
        tables = "".join(f"\n  {name}: {rows:,} rows" for name, rows in self.manifest["tables"].items())
        return f"Results of eecsql {self.command}{tables}"

    def _no_table(self, name: str) -> str:
        return f"No table {name!r} among {listing(list(self), 30)}.{suggestion(str(name), self)}"


ResultsSource = Results | str | os.PathLike[str]


def open_results(source: ResultsSource) -> Results:
    """Open a folder that a command wrote with `--out`. A `Results` is passed through."""
    if isinstance(source, Results):
        return source
    folder = check_path("A results folder", source).resolve()
    if not folder.exists():
        finish_interrupted_swap(folder)
    if not folder.exists():
        unfinished = staging_folder(folder).exists()
        hint = " Its run has not finished; if it was stopped, repeat the command to resume." * unfinished
        raise InputError(f"There is no results folder {source}.{hint}")
    return Results(folder, read_manifest(folder))
