"""Figure 2 of Do Ó et al. (2023): distributions recovered from simulated populations."""

from collections.abc import Iterator

from matplotlib.figure import Figure

from eecsql.plots.beta_curves import draw_curve, draw_spread
from eecsql.plots.style import COLOURS, figure, plain
from eecsql.tables.results import Results

_MOST_PANELS = 6  # in a row or a column


def figures(*results: Results) -> Iterator[tuple[str, Figure]]:
    for one in results:
        yield "recovery", recovered(one)


def recovered(results: Results) -> Figure:
    """A panel for each true population and sample size."""
    trials = results.recovery_trials
    populations, sizes = (results.settings[name][:_MOST_PANELS] for name in ("population", "size"))
    size = (1.5 + 2.7 * len(sizes), 0.6 + 2.7 * len(populations))
    drawing, panels = figure(len(populations), len(sizes), size=size, squeeze=False, sharey="row")
    for row, population in zip(panels, populations, strict=True):
        for axes, count in zip(row, sizes, strict=True):
            cell = trials.filter(population=population, companions=count)
            for method, colour in zip(results.settings["method"], COLOURS, strict=False):
                draw_spread(axes, cell.filter(method=method), method, colour)
            truth = cell.select("true_alpha", "true_beta").row(0)
            draw_curve(axes, *truth, color="black", linestyle="--", zorder=4, label="truth")
            axes.set_title(f"{plain(population)}, N = {count}", fontsize="medium")
        row[0].set_ylabel("Probability density")
    panels[0, 0].legend()
    return drawing
