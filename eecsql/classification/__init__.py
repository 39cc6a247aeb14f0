"""From detections to the probability that each is an exo-Earth candidate."""
