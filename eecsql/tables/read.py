"""The one way in for every table. docs/files.md lists the forms that it takes."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from eecsql.errors import InputError
from eecsql.tables.cells import DecimalMark, decimal_mark, parse_numbers, parse_text
from eecsql.tables.columns import Column, Patterns, Vocabulary
from eecsql.tables.epochs import parse_epoch_cells, refuse_mixture
from eecsql.tables.formats import Source, load
from eecsql.tables.grid import Grid
from eecsql.tables.names import listing, suggestion
from eecsql.tables.table import Table
from eecsql.tables.units import factor

__all__ = ["Source", "Table", "read_table"]

Headerless = Callable[[pl.DataFrame], pl.DataFrame]


class _Found(NamedTuple):
    """A wanted column as the source has it."""

    column: Column
    header: str
    unit: str | None
    cells: pl.Series


def read_table(
    source: Source,
    columns: Iterable[Column],
    *,
    patterns: Patterns | None = None,
    headerless: Headerless | None = None,
) -> Table:
    """Read `columns` from a file or frame. Bad cells become problems of the table, which `checked` reports.

    `patterns` turns other headers, normalised, into further columns. `headerless` is for files of bare
    numbers: it gets them as column_0, column_1, ... and returns the same rows under headers.
    """
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else "The table"
    vocabulary = Vocabulary(columns, patterns)
    try:
        grid = load(source, vocabulary, headerless is not None)
        if grid.lines.is_empty():
            raise InputError("it has no rows.")
        table = Table(pl.DataFrame({"line": grid.lines.cast(pl.Int64)}), name, grid.place)
        for notice in grid.notices:
            table.notice(notice)
        if grid.faults is not None:
            table.flag(grid.faults.is_not_null(), None, grid.faults)
        if grid.headers is None and headerless:
            grid = _name_columns(grid, headerless, table)
        _fill(table, _find_columns(grid, vocabulary, table), vocabulary.columns, grid.semicolons)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    return table


def _name_columns(grid: Grid, headerless: Headerless, table: Table) -> Grid:
    mark, numbers = decimal_mark(grid.cells, grid.semicolons), {}
    for index, cells in enumerate(grid.cells):
        parsed = parse_numbers(cells, mark, None)
        table.flag(parsed["problem"].is_not_null(), str(index + 1), parsed["problem"])
        numbers[f"column_{index}"] = parsed["value"]
    named = headerless(pl.DataFrame(numbers))
    table.headerless = True
    return replace(grid, headers=named.columns, units=[None] * named.width, cells=named.get_columns())


def _find_columns(grid: Grid, vocabulary: Vocabulary, table: Table) -> dict[str, _Found]:
    """Match headers to columns. A column's own name beats an alias; any other double is refused."""
    found: dict[str, _Found] = {}
    exact, unknown = set(), []
    sources = zip(grid.headers or (), grid.units, grid.cells, strict=True)
    matches = [(vocabulary.match(header, unit), header, cells) for header, unit, cells in sources]
    for match, header, cells in sorted(matches, key=lambda item: not (item[0] and item[0].exact)):
        if match is None or (match.column.kind == "text" and not match.exact and match.column.name in exact):
            unknown += [header] if header or cells.count() else []
        elif (name := match.column.name) in found:
            if match.exact or name not in exact or match.unit:
                raise InputError(f"{found[name].header!r} and {header!r} both give {name}. Keep one of them.")
            unknown.append(header)
        else:
            found[name] = _Found(match.column, header, match.unit, _readable(cells, header))
            exact |= {name} if match.exact else set()
    absent = [column for column in vocabulary.columns if column.name not in found]
    if unknown:
        table.notice(_ignored(unknown, absent))
    errors = {one.column.error for one in found.values()}  # these may come as "value ± error"
    if missing := [column.name for column in absent if column.required and column.name not in errors]:
        raise InputError(f"it has no column {listing(missing)}, only {listing(grid.headers or (), 20)}.")
    return found


def _ignored(headers: list[str], absent: list[Column]) -> str:
    names = [name for column in absent for name in (column.name, *column.aliases)]
    hints = "".join(
        f"\n  {header!r}:{near}"
        for header in headers[:50]
        if (near := suggestion(header, names) or _unitless(header, absent))
    )
    shown = [repr(header[:60]) if header else "one without a header" for header in headers]
    return f"ignored the column{'s' * (len(headers) > 1)} {listing(shown)}{hints}"


def _unitless(header: str, absent: list[Column]) -> str:
    match = Vocabulary(absent).match(header, "any")
    return f" State its unit, as in {match.column.name!r}." if match else ""


def _readable(cells: pl.Series, header: str) -> pl.Series:
    """Numbers or text. A single-precision number is taken as the decimal that it was written from."""
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Duration):
        raise InputError(f"the column {header!r} holds {cells.dtype}, not numbers or text.")
    if cells.dtype == pl.Float32:
        return cells.cast(pl.String).cast(pl.Float64)
    return cells if cells.dtype.is_numeric() else cells.cast(pl.String, strict=False)


def _fill(table: Table, found: dict[str, _Found], declared: list[Column], semicolons: bool) -> None:
    table.present = {name: one.header for name, one in found.items()}
    table.units = {name: one.unit for name, one in found.items() if one.unit}
    for one in found.values():
        if one.unit and one.column.error in found and one.column.error not in table.units:
            table.units[one.column.error] = one.unit  # an error is in its value's unit
    mark = decimal_mark([one.cells for one in found.values() if one.column.kind != "text"], semicolons)
    columns = {column.name: column for column in (*declared, *(one.column for one in found.values()))}
    parsed = {name: _parse(one, mark, table) for name, one in found.items()}
    table.frame = table.frame.select(
        *(
            (parsed[name]["value"] if name in parsed else pl.lit(None, _dtype(column))).alias(name)
            for name, column in columns.items()
        ),
        "line",
    )
    for name, cells in parsed.items():
        if "problem" in cells.columns and cells["problem"].count():
            table.flag(cells["problem"].is_not_null(), name, cells["problem"])
        if "error" in cells.columns and cells["error"].count():
            _take_errors(table, columns[name], cells["error"])
    for column in (column for column in declared if column.required):
        table.flag(pl.col(column.name).is_null(), column.name, "is missing")


def _dtype(column: Column) -> pl.DataType:
    return pl.String() if column.kind == "text" else pl.Float64()


def _parse(one: _Found, mark: DecimalMark, table: Table) -> pl.DataFrame:
    column, unit = one.column, table.units.get(one.column.name)
    if column.kind == "text":
        return parse_text(one.cells).to_frame("value")
    if column.kind == "epoch":
        epochs = refuse_mixture(parse_epoch_cells(one.cells, mark, unit))
        if (reading := epochs["reading"].max()) and not (reading == "MJD" and (unit or "").lower() == "mjd"):
            table.notice(f"read {one.header} as {reading!s}")
        return epochs
    scale = factor(unit, column.unit) if unit else 1.0
    if scale is None:
        raise InputError(
            f"the column {one.header!r} is in {unit!r}, which cannot be turned into {column.unit or 'a pure number'}."
        )
    if scale != 1:
        table.notice(f"converted {one.header} from {unit} to {column.unit or 'a pure number'}")
    return parse_numbers(one.cells, mark, column.unit, scale)


def _take_errors(table: Table, column: Column, errors: pl.Series) -> None:
    """Put the second halves of "value ± error" into their own column."""
    if column.error is None:
        table.flag(errors.is_not_null(), column.name, "has a ±, but this column takes no error")
        return
    given = pl.col(column.error) if column.error in table.frame.columns else pl.lit(None, pl.Float64)
    table.flag(given != pl.lit(errors), column.name, f"has a ± that differs from {column.error}")
    table.frame = table.frame.with_columns(given.fill_null(pl.lit(errors)).alias(column.error))
    table.present.setdefault(column.error, f"{table.present[column.name]} (after the ±)")
