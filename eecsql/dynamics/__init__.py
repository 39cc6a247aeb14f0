"""Whether sets of orbits survive their mutual pull, by N-body integration."""
