"""Orbit fits, predictions and stability."""
