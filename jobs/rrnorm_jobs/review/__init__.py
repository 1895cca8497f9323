"""The coder's loop on Spark: from `diagnoses` to a sheet, and from a sheet to `decisions`."""
