"""The code table, and labels written against it."""
