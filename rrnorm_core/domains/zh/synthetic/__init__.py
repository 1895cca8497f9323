"""Training texts written from the code table."""
