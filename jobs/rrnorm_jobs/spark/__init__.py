"""Starting Spark, and plumbing that several stages share."""
