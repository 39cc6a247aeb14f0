"""One figure a function, drawn from result tables only."""

# For each command, the module of this package that has `figures(results, *others)`.
FIGURES: dict[str, str] = {
    # "command": "module",
    "coverage": "coverage",
    "population": "population",
    "recovery": "recovery",
    "stability": "stability",
}
