"""Orbit posteriors from relative astrometry and radial velocities, and what they predict."""
