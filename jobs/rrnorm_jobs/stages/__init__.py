"""The steps of a run, from the LLM's answers to the published rows."""
