"""The look that all figures share. Nothing here touches pyplot or Matplotlib's global settings."""

import io
from typing import Any

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

# Okabe and Ito's palette: blue, vermilion, green, orange, sky blue, purple, yellow, black.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#56B4E9", "#CC79A7", "#F0E442", "#000000")
GREY = "#999999"


class _NotebookFigure(Figure):
    """A figure that a notebook shows even though pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=100)
        return image.getvalue()


def figure(
    rows: int = 1, columns: int = 1, *, size: tuple[float, float] | None = None, **subplots: Any
) -> tuple[Figure, Any]:
    """A figure of `size` inches and its axes, as `pyplot.subplots` would return them."""
    inches = size or subplots.pop("figsize", (2.0 + 4.2 * columns, 1.2 + 3.0 * rows))
    drawing = _NotebookFigure(figsize=inches, dpi=150, layout="constrained")
    FigureCanvasAgg(drawing)
    axes = drawing.subplots(rows, columns, **subplots)
    for panel in drawing.axes:
        panel.set_prop_cycle(color=COLOURS)
        panel.spines[["top", "right"]].set_visible(False)
    return drawing, axes


def plain(text: object) -> str:
    """Users' text as a label: no maths between dollar signs, and not hidden from legends by an underscore."""
    shown = "".join(letter if letter.isprintable() else " " for letter in str(text)).replace("$", r"\$")
    return f" {shown}" if shown.startswith("_") else shown
