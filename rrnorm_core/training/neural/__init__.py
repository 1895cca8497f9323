"""Training of the `full` profile's encoder and selector."""
