"""The columns that a command wants, and how headers as typed are matched to them."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from eecsql.tables.units import known_unit

_UNIT_IN_HEADER = re.compile(r"(.+?)\s*(?:\((.*)\)|\[(.*)\]|(?:/|,| in )\s*(.+))", re.DOTALL)
_ERROR_WORD = re.compile(r"(?<=_)(error|unc|uncertainty)(?=_|$)")


@dataclass(frozen=True)
class Column:
    """A column of an input table.

    `unit` is an astropy unit, to which values are converted if the file declares another. `error` names the
    column that receives the second half of "454.24 ± 1.88". An "epoch" is read as MJD, JD, Julian years or
    dates, and comes out as MJD. A `required` column must be there, with no blank cell.
    """

    name: str
    unit: str | None = None
    aliases: Sequence[str] = ()
    kind: Literal["number", "text", "epoch"] = "number"
    error: str | None = None
    required: bool = False


Patterns = Callable[[str], Column | None]


class Match(NamedTuple):
    """The column that a header names, the unit that it states, and whether it is the column's own name."""

    column: Column
    unit: str | None
    exact: bool


def normalise(header: str) -> str:
    """Lower case, with one underscore between words."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", header).casefold())
    return _ERROR_WORD.sub("err", "_".join(words))


class Vocabulary:
    """All the headers that one command understands."""

    def __init__(self, columns: Iterable[Column], patterns: Patterns | None = None) -> None:
        self.columns = list(columns)
        self._patterns = patterns
        self._names = {_squash(name): c for c in reversed(self.columns) for name in c.aliases}
        self._names |= {_squash(column.name): column for column in self.columns}
        stems = ((_split_suffix(normalise(column.name)), column) for column in reversed(self.columns))
        self._stems = {_squash(stem): column for (stem, unit), column in stems if unit}

    def match(self, header: str, unit: str | None = None) -> Match | None:
        """Understand sep_mas, "Sep (mas)", sep_arcsec, or a bare sep if the file declares its `unit`."""
        header = header.strip()
        if len(header) > 200:
            return None
        parts = _UNIT_IN_HEADER.fullmatch(header)
        base, remark = (parts[1], parts[parts.lastindex or 0]) if parts else (header, "")
        named = self._named(base, remark or unit) if parts else None
        # "contrast (ppm)" states a unit, but "contrast (K)" names a band.
        if named and (stated := known_unit(remark)) is not None and (named.column.unit or stated != "K"):
            return named
        if whole := self._named(header, unit, patterns=False):
            return whole
        stem, suffix = _split_suffix(normalise(header))
        other = self._named(stem, unit or suffix, patterns=False) if suffix else None
        if other and (other.column.unit or other.column.kind == "epoch" or suffix in ("ppm", "ppb")):
            return other
        bracketed = header.endswith((")", "]"))
        return self._named(header, unit) or (named if bracketed else None)

    def _named(self, header: str, unit: str | None, patterns: bool = True) -> Match | None:
        key = _squash(header)
        column = self._names.get(key) or (self._stems.get(key) if unit else None)
        if column is None and patterns and self._patterns and key:
            column = self._patterns(normalise(header))
        if column is None:
            return None
        if not unit and (column.unit or column.kind == "epoch"):
            suffix = _split_suffix(normalise(header))[1]
            unit = None if suffix in ("k", "d", "h") else suffix  # as likely a symbol, as in rv_k
        return Match(column, unit, key == _squash(column.name))


def _squash(header: str) -> str:
    return normalise(header).replace("_", "")


def _split_suffix(name: str) -> tuple[str, str | None]:
    """sep_err_mas as (sep_err, mas). A name that is all unit, such as mjd, is both."""
    words = name.split("_")
    for size in (2, 1):
        suffix = "".join(words[-size:])
        if (len(words) > size or suffix in ("mjd", "jd")) and known_unit(suffix):
            return "_".join(words[:-size]), suffix
    return name, None
