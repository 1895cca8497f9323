"""Scoring a bundle against labels."""
