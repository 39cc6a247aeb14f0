"""Published tables; SOURCES.md credits each."""
