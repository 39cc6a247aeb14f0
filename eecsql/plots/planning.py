"""Figures of a plan, and of a comparison of priors."""

from collections.abc import Iterator
from itertools import cycle

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from eecsql.plots.style import COLOURS, GREY, figure, plain
from eecsql.tables.results import Results

_DETAILED, _LISTED = 6, 25


def figures(*all_results: Results) -> Iterator[tuple[str, Figure]]:
    """For a plan, its leading candidates and the order of follow-up; for priors, evidences and ranks."""
    for results in all_results:
        if results.command == "evidence":
            yield "evidence", evidences(results.prior_evidence)
            yield "ranks", ranks(results.prior_ranks, results.rank_ranges["name"].head(_LISTED))
            continue
        plans = results.plans.drop_nulls("rank")
        yield "follow_up", follow_up(plans)
        for name in plans["name"].head(_DETAILED):
            history, gains = results.visit_history.filter(name=name), results.visit_gains.filter(name=name)
            yield f"visits {name}", visits(name, history, gains)


def visits(name: str, history: pl.DataFrame, gains: pl.DataFrame) -> Figure:
    """The probability after each visit so far, and the gain from the next against its date."""
    drawing, (past, future) = figure(1, 2, size=(10, 3.8), width_ratios=(2, 3))
    history = history.drop_nulls("p_eec")
    past.errorbar(history["visits"], history["p_eec"], history["p_eec_err"], fmt="o-", color=COLOURS[2])
    if (missed := history.filter("missed")).height:
        past.plot(missed["visits"], missed["p_eec"], "X", ms=10, color=COLOURS[1], label="Not seen", zorder=3)
        past.legend()
    past.set(
        xlabel="Visits", ylabel="Probability of being an EEC", ylim=(-0.02, 1.02), xticks=history["visits"]
    )

    dated = gains["epoch_mjd"].count() > 0
    x, gain, err = gains.select("epoch_mjd" if dated else "wait_days", "gain", "gain_err")
    future.fill_between(x, gain - err, gain + err, color=COLOURS[0], alpha=0.25, lw=0)
    future.plot(x, gain, color=COLOURS[0], label="Gain: share of the doubt removed")
    future.plot(x, gains["p_visible"], "--", color=GREY, label="Chance of being visible")
    future.plot(
        x[gain.arg_max() or 0], gain.max(), "*", ms=13, color=COLOURS[3], mec="black", label="Best date"
    )
    future.set(
        xlabel="Date (MJD)" if dated else "Days after the detection",
        ylabel="Gain or chance",
        ylim=(-0.02, 1.02),
    )
    drawing.legend(*future.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    drawing.suptitle(plain(name))
    return drawing


def follow_up(plans: pl.DataFrame) -> Figure:
    """Expected EECs against time, in the planned order."""
    drawing, axes = figure()
    hours, eecs = (np.append(0, plans[name]) for name in ("cumulative_hours", "expected_eecs"))
    axes.plot(hours, eecs, marker="o" if plans.height <= 50 else "", ms=4)
    if not plans["in_budget"].all():
        axes.axvline(
            hours[int(plans["in_budget"].sum())], color=GREY, ls="--", label="Last target within the budget"
        )
        axes.legend()
    axes.set(xlabel="Follow-up time (hours)", ylabel="Expected EECs covered")
    return drawing


def evidences(priors: pl.DataFrame) -> Figure:
    """Each prior's evidence beside the best one's."""
    drawing, axes = figure(size=(6.5, 1.6 + 0.4 * priors.height))
    rows, ratios = np.arange(priors.height), priors["ln_evidence_ratio"].fill_null(np.nan)
    axes.errorbar(ratios, rows, xerr=priors["ln_evidence_err"].fill_null(0.0), fmt="o")
    names = [
        plain(name) + f" ({lost} unexplained)" * bool(lost)
        for name, lost in priors.select("prior", "unexplained").rows()
    ]
    axes.set(
        yticks=rows,
        yticklabels=names,
        xlabel="ln evidence, less the best prior's",
        ylim=(priors.height - 0.5, -0.5),
    )
    return drawing


def ranks(judged: pl.DataFrame, names: pl.Series) -> Figure:
    """Probability and rank under each prior, for the planets that depend on it most."""
    drawing, (chance, rank) = figure(1, 2, size=(9, 1.8 + 0.25 * len(names)), sharey=True)
    shown = judged.join(names.to_frame().with_row_index("row"), "name", maintain_order="left")
    for ((prior,), own), marker in zip(shown.group_by("prior", maintain_order=True), cycle("osD^v")):
        chance.plot(own["p_eec"], own["row"], marker, mfc="none", label=plain(prior))
        rank.plot(own["rank"], own["row"], marker, mfc="none")
    chance.set(
        yticks=range(len(names)),
        yticklabels=[plain(name[:40]) for name in names],
        xlabel="Probability of being an EEC",
    )
    chance.invert_yaxis()
    rank.set_xlabel("Rank")
    drawing.legend(loc="outside upper center", ncols=3, frameon=False)
    return drawing
