"""Candidate terms for each mention."""
