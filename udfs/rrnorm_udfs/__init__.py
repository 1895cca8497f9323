"""Batch adapters between Spark and the core."""
