"""Candidate terms for a mention, from the termbase and from labelled texts."""
