"""The sure levels: matches that need no model."""
