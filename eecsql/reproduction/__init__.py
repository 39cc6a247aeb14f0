"""Both papers, recomputed through the public commands and set beside what they print."""
