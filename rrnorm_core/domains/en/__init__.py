"""Reading English, where a text is a phrase or a few clauses."""
