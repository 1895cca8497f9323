"""The hospital's table: reading it, and naming its columns."""
