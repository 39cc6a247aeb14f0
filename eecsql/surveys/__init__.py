"""Mock surveys: telescopes, mock planets and what is measured of them."""
