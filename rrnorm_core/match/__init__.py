"""The cascade of levels, built in or configured, that match a segment to a term."""
