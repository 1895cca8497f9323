"""The coder's loop without Spark: the review sheet, and the decisions made in it."""
