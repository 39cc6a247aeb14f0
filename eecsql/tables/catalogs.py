"""The published tables that ship with the package."""

from functools import cache
from pathlib import Path

import polars as pl

import eecsql.catalogs


@cache
def catalog_files() -> dict[str, Path]:
    """Each catalog's name and file."""
    return {path.stem: path for path in sorted(Path(eecsql.catalogs.__file__).parent.glob("*.csv"))}


@cache
def catalog(name: str) -> pl.DataFrame:
    """The catalog `catalogs/<name>.csv`. The frame is shared: do not change it in place."""
    return pl.read_csv(catalog_files()[name].read_bytes(), infer_schema_length=None)
