"""Orbits, reflected light and stellar reflex as pure functions."""
