"""From a typed text to canonical segments, each with its assertion."""
