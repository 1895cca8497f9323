"""Configured levels, and the reading of vocabularies that are written in words."""
