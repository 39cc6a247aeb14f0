"""One figure a function, drawn from result tables only."""
