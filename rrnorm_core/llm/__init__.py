"""Calls to an OpenAI-compatible endpoint that the user named."""
