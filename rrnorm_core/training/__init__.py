"""Building a bundle."""
