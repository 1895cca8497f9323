"""The Spark job and the command line."""
