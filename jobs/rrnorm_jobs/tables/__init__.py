"""The job's own Delta tables."""
