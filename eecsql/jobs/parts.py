"""The pieces of a run's tables on disk, and the journal of finished shards that lets it resume."""

import json
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

import polars as pl

from eecsql.jobs.shard import Outcome
from eecsql.tables.manifest import TABLE_NAME
from eecsql.tables.staging import sync

_ROW_GROUP = 65_536


class Entry(TypedDict):
    """One line of the journal: a shard whose tables are safely on disk."""

    key: str
    rows: dict[str, int]
    notices: list[str]


class Parts:
    """Parquet files in `folder`, each a run of rows of one table. A `durable` store survives a crash."""

    def __init__(self, folder: Path, metadata: dict[str, str], durable: bool) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._metadata, self._durable = folder, metadata, durable
        self._journal = folder / "journal.jsonl"
        self._written: set[Path] = set()
        self.finished = self._read_journal()
        self.files: dict[str, list[Path]] = {}
        self.rows: dict[str, int] = {}

    def write(self, key: str, tables: Mapping[str, pl.DataFrame]) -> dict[str, int]:
        """Store a piece of each table, and return their lengths."""
        for name, frame in tables.items():
            if not TABLE_NAME.fullmatch(name):
                raise ValueError(f"{name!r} cannot be the name of a table")
            frame.write_parquet(self._file(key, name), metadata=self._metadata, row_group_size=_ROW_GROUP)
            self._written.add(self._file(key, name))
        return {name: frame.height for name, frame in tables.items()}

    def record(self, key: str, outcome: Outcome) -> None:
        """Store a shard, then note that it need not be done again."""
        entry = Entry(key=key, rows=self.write(key, outcome.tables), notices=outcome.notices)
        if self._durable:
            for name in entry["rows"]:
                sync(self._file(key, name))
            with self._journal.open("a", encoding="ascii") as journal:
                journal.write(f"\n{json.dumps(entry)}")  # the line before may be torn
        self.finished[key] = entry

    def append(self, key: str, rows: Mapping[str, int]) -> None:
        """Make stored pieces the next rows of their tables."""
        for name, count in rows.items():
            self.files.setdefault(name, []).append(self._file(key, name))
            self.rows[name] = self.rows.get(name, 0) + count

    def scan(self, name: str) -> pl.LazyFrame:
        """A table so far. Its pieces may lack columns, or have them empty and untyped."""
        pieces = [pl.scan_parquet(path, glob=False, hive_partitioning=False) for path in self.files[name]]
        return pl.concat(pieces, how="diagonal_relaxed")

    def merge(self, name: str, path: Path) -> None:
        """Write a whole table to one file, without holding it in memory."""
        first, *others = self.files[name]
        if not others and first in self._written:
            first.rename(path)
        else:
            self.scan(name).sink_parquet(path, metadata=self._metadata, row_group_size=_ROW_GROUP)

    def discard(self) -> None:
        """Delete every piece."""
        shutil.rmtree(self._folder, ignore_errors=True)

    def _file(self, key: str, name: str) -> Path:
        return self._folder / f"{key}.{name}.parquet"

    def _read_journal(self) -> dict[str, Entry]:
        entries: dict[str, Entry] = {}
        for line in self._journal.read_bytes().splitlines() if self._journal.exists() else ():
            with suppress(ValueError, OSError, pl.exceptions.PolarsError):
                entry: Entry = json.loads(line)
                for name in entry["rows"]:
                    with self._file(entry["key"], name).open("rb") as file:
                        pl.read_parquet_schema(file)
                entries[entry["key"]] = entry
        return entries
