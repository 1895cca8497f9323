"""The torch stages of the full profile."""
