"""Telescopes, and what each kind of observation measures."""
