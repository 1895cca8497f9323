"""The LLM prompts, as versioned files."""
