"""What a results folder says about itself."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any, NotRequired, TypedDict, cast

import polars as pl

from eecsql.errors import InputError

FORMAT_VERSION = 1
MANIFEST = "eecsql.json"
TABLE_NAME = re.compile(r"[a-z][a-z0-9_]*")


class Provenance(TypedDict):
    """How a table came about. Every Parquet file carries this."""

    format_version: int
    package_version: str
    run_id: str
    command: str
    seed: int | None
    settings: dict[str, Any]


class Manifest(Provenance):
    """The provenance, the main table's name, each table's number of rows, and each other file's checksum."""

    main: str
    tables: dict[str, int]
    attachments: NotRequired[dict[str, str]]


def table_file(folder: Path, name: str) -> Path:
    """Where a folder keeps a table."""
    return folder / f"{name}.parquet"


def parquet_metadata(provenance: Provenance) -> dict[str, str]:
    """The keys and values for the footer of each table."""
    return {"eecsql": json.dumps(provenance), "eecsql_run_id": provenance["run_id"]}


def run_id_of(path: Path) -> str | None:
    """The run that wrote a Parquet file; None if the file is missing, damaged or somebody else's."""
    try:
        with path.open("rb") as file:
            return pl.read_parquet_metadata(file).get("eecsql_run_id")
    except (OSError, pl.exceptions.PolarsError):
        return None


def checksum(path: Path) -> str:
    """What tells an attachment as it was written from one that somebody has changed."""
    return hashlib.sha256(path.read_bytes()).hexdigest()


def read_manifest(folder: Path) -> Manifest:
    """The manifest of a finished results folder."""
    path = folder / MANIFEST
    if not path.is_file():
        raise InputError(f"{folder} is not a results folder: it has no {MANIFEST}. Make one with --out.")
    try:
        fields = json.loads(path.read_bytes())
        version = fields["format_version"]
        valid = version > FORMAT_VERSION or _is_complete(fields)
    except (ValueError, KeyError, TypeError):
        valid = False
    if not valid:
        raise InputError(f"{path} is damaged, so the folder cannot be opened as results.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{folder} has results format {version}, which is newer than the format {FORMAT_VERSION} "
            "that this eecsql reads. Upgrade eecsql."
        )
    return cast(Manifest, fields)


def _is_complete(fields: dict[str, Any]) -> bool:
    kinds = {"run_id": str, "command": str, "main": str, "settings": dict, "tables": dict}
    return (
        all(isinstance(fields[key], kind) for key, kind in kinds.items())
        and all(TABLE_NAME.fullmatch(name) for name in fields["tables"])
        and isinstance(fields.get("attachments", {}), dict)
        and fields["main"] in fields["tables"]
    )
