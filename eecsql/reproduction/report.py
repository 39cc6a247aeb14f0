"""The reproduction as one HTML page that needs no other file."""

import math
from base64 import b64encode
from collections.abc import Mapping
from typing import Any

import jinja2
import polars as pl

import eecsql

_HEADLINES = ("case_1", "case_5", "case_7", "speed_up", "all_alpha", "all_beta")


def render(
    numbers: pl.DataFrame,
    figures: pl.DataFrame,
    notes: pl.DataFrame,
    *,
    titles: Mapping[str, str],
    settings: Mapping[str, Any],
    whole: bool,
) -> str:
    """The page, from the tables `reproduced_numbers`, `reproduced_figures` and `reproduced_notes`."""
    papers = dict(numbers.select("part", "paper").rows())
    sections = [
        {
            "name": name,
            "title": title,
            "paper": papers[name],
            "notes": notes.filter(pl.col("item").is_null(), part=name)["text"].to_list(),
            "numbers": [_printed(row) for row in numbers.filter(part=name).iter_rows(named=True)],
            "figures": figures.filter(part=name).to_dicts(),
        }
        for name, title in titles.items()
    ]
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("eecsql.reproduction", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["base64"] = lambda content: b64encode(content).decode()
    return pages.get_template("report.html").render(
        sections=sections,
        headlines=[row for section in sections for row in section["numbers"] if row["key"] in _HEADLINES],
        gaps=[gap | {"paper": papers[gap["part"]]} for gap in notes.drop_nulls("item").to_dicts()],
        version=eecsql.__version__,
        settings=settings,
        whole=whole,
    )


def _printed(row: dict[str, Any]) -> dict[str, Any]:
    """Add the values as text: the paper's to its own digits, ours to the first digit of its error."""
    digits = max(0, -math.floor(math.log10(row["rounding"])))
    ours_digits = min(max(digits, -math.floor(math.log10(row["ours_err"]))), 4) if row["ours_err"] else None
    sign = {"=": "", "~": "about ", ">": "over ", "<": "at most "}[row["relation"]]

    def interval(side: str) -> str:
        low, high = row[f"{side}_lo"], row[f"{side}_hi"]
        return "" if low is None else f"{low:.{digits}f} to {high:.{digits}f}"

    ours = "" if row["ours"] is None else f"{row['ours']:.4g}"
    if ours_digits is not None:
        ours = f"{row['ours']:.{ours_digits}f} ± {row['ours_err']:.{ours_digits}f}"
    return row | {
        "paper_text": f"{sign}{row['paper_value']:.{digits}f}",
        "paper_interval": interval("paper"),
        "ours_text": ours,
        "ours_interval": interval("ours"),
        "inside": row["differs"]
        and row["paper_lo"] is not None
        and row["paper_lo"] <= row["ours"] <= row["paper_hi"],
    }
