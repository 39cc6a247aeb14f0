"""What many orbits say about the distribution of eccentricity."""
